#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inferry/error.hpp"
#include "inferry/mask.hpp"
#include "inferry/timing.hpp"

namespace inferry {

enum class Task { classify, detect, segment, dense, embed, ocr };

INFERRY_API std::string_view to_string(Task task);
INFERRY_API Task parse_task(std::string_view name);

// Every position here is in pixels of the upright original.

struct ClassScore {
  int id = 0;
  std::string label;  ///< The id, for a model without labels.
  float score = 0;
};

struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;
};

struct Keypoint {
  float x = 0;
  float y = 0;
  float score = 1;
};

struct Object {
  int id = 0;
  std::string label{};
  float score = 0;
  Box box{};  ///< Clipped to the picture.
  std::optional<Mask> mask{};
  std::vector<Keypoint> keypoints{};
  std::vector<Point> polygon{};       ///< The corners of a rotated box, not clipped.
  std::vector<ClassScore> classes{};  ///< From a chain's classifier.
  std::vector<float> embedding{};     ///< From a chain's embedder.
};

struct Segment {
  int id = 0;
  std::string label;
  Mask mask;
};

struct TextLine {
  std::string text;
  float score = 0;
  std::vector<Point> polygon;  ///< Four corners, clockwise from the top left.
};

/// A model's answer for one picture.
struct INFERRY_API Result {
  std::string source;  ///< The picture's path, or empty.
  int width = 0;       ///< Of the upright picture; 0 if it could not be read.
  int height = 0;
  std::vector<ClassScore> classes;  ///< Best first.
  std::optional<Error> error;

  std::optional<Task> task;       ///< Which field holds the answer. Empty for raw outputs.
  std::vector<Object> objects;    ///< Best first.
  std::vector<Segment> segments;  ///< The classes that are there, by id.
  /// The class of each pixel, as [height, width]: uint8 for up to 256 classes, and else int32.
  std::optional<Tensor> mask;
  std::optional<Tensor> map;  ///< float32 of shape [height, width].
  std::vector<float> embedding;
  std::vector<TextLine> lines;  ///< In reading order.

  /// The network's own outputs and the way back to the picture, if the model was asked for them.
  std::map<std::string, Tensor, std::less<>> outputs;
  std::optional<Mapping> mapping;

  Timing timing;  ///< Summed over all of the model's networks. Not in the JSON.

  /// One line. A number that is not finite is null.
  std::string to_json() const;
};

}  // namespace inferry
