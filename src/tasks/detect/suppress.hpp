#pragma once

#include "tasks/detect/layout.hpp"

namespace inferry {

struct Suppression {
  std::optional<double> iou;  ///< Empty to suppress nothing.
  bool agnostic;              ///< Whether classes suppress each other.
  size_t max_objects;
  /// Ultralytics keeps classes apart by moving each this much further. That rounds the boxes of
  /// later classes, which decides a close case in about one crowded picture of ten.
  float class_spacing;

  float shift(int id) const { return agnostic ? 0 : class_spacing * static_cast<float>(id); }
};

/// The best candidates that no better one overlaps, best first. Their numbers are corners.
std::vector<Candidate> suppress(std::vector<Candidate> candidates, const Suppression& settings);

/// The same for a centre, a size and `angle(candidate)`, with Ultralytics' rules: the overlap is
/// that of two Gaussians, and a box that is suppressed still suppresses others.
std::vector<Candidate> suppress_rotated(std::vector<Candidate> candidates,
                                        const Suppression& settings,
                                        const std::function<float(const Candidate&)>& angle);

}  // namespace inferry
