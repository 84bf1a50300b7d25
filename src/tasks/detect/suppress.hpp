#pragma once

#include "tasks/detect/layout.hpp"

namespace inferry {

struct Suppression {
  std::optional<double> iou;  ///< Empty to suppress nothing.
  bool agnostic;              ///< Whether classes suppress each other.
  size_t max_objects;
};

/// The best candidates that no better one overlaps, best first. Their numbers are corners.
std::vector<Candidate> suppress(std::vector<Candidate> candidates, const Suppression& settings);

/// The same for a centre, a size and `angle(candidate)`, with Ultralytics' rules: the overlap is
/// that of two Gaussians, and a box that is suppressed still suppresses others.
std::vector<Candidate> suppress_rotated(std::vector<Candidate> candidates,
                                        const Suppression& settings,
                                        const std::function<float(const Candidate&)>& angle);

}  // namespace inferry
