#pragma once

// The words of inferry.yaml, once for both reading and writing it.

#include <array>
#include <string_view>

#include "inferry/spec.hpp"

namespace inferry {

constexpr int kSpecVersion = 1;

template <size_t kCount>
using Words = std::array<std::string_view, kCount>;

// Each list is in the order of its enumeration or variant.
constexpr Words<6> words(Filter /*tag*/) {
  return {"nearest", "nearest_exact", "bilinear", "bicubic", "lanczos", "area"};
}
constexpr Words<4> words(Library /*tag*/) {
  return {"pillow", "torchvision", "opencv", "pillow13"};
}
constexpr Words<5> words(Rounding /*tag*/) { return {"down", "nearest", "half_up", "up", "detr"}; }
constexpr Words<9> words(Align /*tag*/) {
  return {"top_left", "top",         "top_right", "left",        "center",
          "right",    "bottom_left", "bottom",    "bottom_right"};
}
constexpr Words<3> words(Resize::Direction /*tag*/) { return {"both", "shrink", "enlarge"}; }
constexpr Words<2> words(Warp::Border /*tag*/) { return {"constant", "replicate"}; }
constexpr Words<3> words(Color::Space /*tag*/) { return {"rgb", "bgr", "grey"}; }
constexpr Words<2> words(Layout /*tag*/) { return {"nchw", "nhwc"}; }
constexpr Words<6> words(Task /*tag*/) {
  return {"classify", "detect", "segment", "dense", "embed", "ocr"};
}
constexpr Words<4> words(Activation /*tag*/) { return {"auto", "softmax", "sigmoid", "none"}; }
constexpr Words<10> words(ModelSpec::Head /*tag*/) {
  return {"yolox", "yolo", "yolov5", "rows", "boxes", "detr", "paddle", "picodet", "db", "ctc"};
}
constexpr Words<2> words(ModelSpec::BoxFormat /*tag*/) { return {"xyxy", "cxcywh"}; }
constexpr Words<3> words(ModelSpec::BoxUnits /*tag*/) {
  return {"pixels", "fractions", "original"};
}
constexpr Words<2> words(ModelSpec::Pool /*tag*/) { return {"first", "mean"}; }
constexpr Words<std::variant_size_v<Step>> kStepNames = {"resize", "crop",  "pad",      "letterbox",
                                                         "warp",   "color", "normalize"};

template <class Enum>
std::string_view word_for(Enum value) {
  return words(value).at(static_cast<size_t>(value));
}

// Each calls `field(name, member)` for every member.

template <class Field>
void for_each_field(Resize& step, const Field& field) {
  field("size", step.size);
  field("short", step.short_side);
  field("long", step.long_side);
  field("fit", step.fit);
  field("cover", step.cover);
  field("closest", step.closest);
  field("line", step.line);
  field("max", step.max);
  field("only", step.only);
  field("round", step.round);
  field("multiple", step.multiple);
  field("round_multiple", step.round_multiple);
  field("filter", step.filter);
  field("like", step.like);
  field("by_factor", step.by_factor);
}

template <class Field>
void for_each_field(Crop& step, const Field& field) {
  field("size", step.size);
  field("box", step.box);
  field("round", step.round);
  field("fill", step.fill);
}

template <class Field>
void for_each_field(Pad& step, const Field& field) {
  field("size", step.size);
  field("stride", step.stride);
  field("square", step.square);
  field("batch", step.batch);
  field("align", step.align);
  field("fill", step.fill);
}

template <class Field>
void for_each_field(Letterbox& step, const Field& field) {
  field("size", step.size);
  field("stride", step.stride);
  field("only", step.only);
  field("align", step.align);
  field("fill", step.fill);
  field("filter", step.filter);
  field("like", step.like);
}

template <class Field>
void for_each_field(Warp& step, const Field& field) {
  field("matrix", step.matrix);
  field("size", step.size);
  field("filter", step.filter);
  field("border", step.border);
  field("fill", step.fill);
}

template <class Field>
void for_each_field(Color& step, const Field& field) {
  field("to", step.to);
  field("like", step.like);
}

template <class Field>
void for_each_field(Normalize& step, const Field& field) {
  field("scale", step.scale);
  field("mean", step.mean);
  field("std", step.std);
}

/// `input`, as it is written. Its `color` stands for a first step.
struct InputSection {
  Layout layout = Layout::nchw;
  std::optional<DType> dtype;
  std::optional<Color::Space> color;
};

template <class Field>
void for_each_field(InputSection& input, const Field& field) {
  field("layout", input.layout);
  field("dtype", input.dtype);
  field("color", input.color);
}

template <class Field>
void for_each_field(ModelSpec::Postprocess& settings, const Field& field) {
  field("top_k", settings.top_k);
  field("activation", settings.activation);
  field("head", settings.head);
  field("score", settings.score);
  field("iou", settings.iou);
  field("output", settings.output);
  field("max_objects", settings.max_objects);
  field("agnostic", settings.agnostic);
  field("box_format", settings.box_format);
  field("box_units", settings.box_units);
  field("background", settings.background);
  field("strides", settings.strides);
  field("keypoints", settings.keypoints);
  field("rotated", settings.rotated);
  field("margin", settings.margin);
  field("filter", settings.filter);
  field("pool", settings.pool);
  field("normalize", settings.normalize);
  field("threshold", settings.threshold);
  field("box_score", settings.box_score);
  field("unclip", settings.unclip);
  field("dilate", settings.dilate);
  field("space", settings.space);
}

template <class Field>
void for_each_field(ModelSpec::Runtime& runtime, const Field& field) {
  field("engine", runtime.engine);
  field("threads", runtime.threads);
  field("streams", runtime.streams);
  field("batch_size", runtime.batch_size);
  field("precision", runtime.precision);
}

template <class Field>
void for_each_field(ModelSpec::Parts& parts, const Field& field) {
  field("detect", parts.detect);
  field("orient", parts.orient);
  field("recognize", parts.recognize);
  field("classify", parts.classify);
  field("embed", parts.embed);
}

}  // namespace inferry
