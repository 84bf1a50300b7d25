#pragma once

// A reader for each kind of config. Each fills in a spec whose `config` and `model` are set.

#include "inferry/spec.hpp"
#include "spec/node.hpp"

namespace inferry {

void read_inferry_yaml(const Node& as_written, ModelSpec& spec);
void read_timm(const Node& root, ModelSpec& spec);
/// `model` is the config.json beside the processor's config, or null.
void read_transformers(const Node& processor, const Node& model, ModelSpec& spec);
void read_ultralytics(const Node& root, ModelSpec& spec);
/// PaddleClas and PaddleOCR, and PaddleX's forms of them.
void read_paddle_transforms(const Node& root, ModelSpec& spec);
void read_paddle_detection(const Node& root, ModelSpec& spec);
void read_paddle_segmentation(const Node& root, ModelSpec& spec);

/// [height, width], or one number for a square.
Size read_size(const Node& node);
/// The same from [width, height].
Size read_width_first(const Node& node);

/// From a list, or from a map whose keys are the ids.
std::vector<std::string> read_labels(const Node& node);
/// In a dictionary of characters, a space is one of them.
enum class Spaces { trimmed, kept };
/// Without a BOM, the line ends and the blank lines at the end.
std::vector<std::string> lines_of(std::string_view text, Spaces spaces);
/// Sets the spec's labels to a file's lines, blank ones included. Set its task first.
void read_labels_file(const std::filesystem::path& file, ModelSpec& spec);

inline const ChannelValues kImagenetMean = {0.485, 0.456, 0.406};
inline const ChannelValues kImagenetStd = {0.229, 0.224, 0.225};
constexpr double kUnitScale = 1.0 / 255;

}  // namespace inferry
