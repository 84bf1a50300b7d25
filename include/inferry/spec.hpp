#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inferry/result.hpp"
#include "inferry/session.hpp"
#include "inferry/steps.hpp"

namespace inferry {

/// What turns a classifier's outputs into scores.
enum class Activation {
  automatic,  ///< Softmax, unless the outputs are probabilities already.
  softmax,
  sigmoid,
  none,
};

/// The one description of a model, into which every publisher's config is translated.
/// docs/models.md gives its form as inferry.yaml.
struct ModelSpec {
  /// How a detector's or a text model's outputs are laid out.
  enum class Head { yolox, yolo, yolov5, rows, boxes, detr, paddle, picodet, db, ctc };
  enum class BoxFormat { xyxy, cxcywh };
  /// Pixels or fractions of the network's input, or pixels of the original.
  enum class BoxUnits { pixels, fractions, original };
  enum class Pool { first, mean };

  struct Input {
    Layout layout = Layout::nchw;
    std::optional<DType> dtype{};  ///< The network's own by default, or float32 without one.
  };
  /// What is empty has the default of the head.
  struct Postprocess {
    int top_k = 5;
    Activation activation = Activation::automatic;
    std::optional<Head> head{};
    std::optional<double> score{};
    std::optional<double> iou{};
    std::string output{};

    std::optional<int> max_objects{};
    bool agnostic = false;
    std::optional<BoxFormat> box_format{};
    std::optional<BoxUnits> box_units{};
    std::optional<bool> background{};
    std::vector<double> strides{};
    int keypoints = 0;
    bool rotated = false;
    double margin = 0;

    Filter filter = Filter::bilinear;
    std::optional<Pool> pool{};
    bool normalize = false;

    std::optional<double> threshold{};
    std::optional<double> box_score{};
    std::optional<double> unclip{};
    std::optional<bool> dilate{};
    std::optional<double> space{};
  };
  /// How to run it on a CPU, for each option that the caller leaves open. `inferry tune` writes it.
  struct Runtime {
    std::string engine{};
    int threads = 0;
    int streams = 0;
    int batch_size = 0;
    /// bfloat16 is asked of OpenVINO. int8 only describes the network's file.
    std::optional<DType> precision{};
  };
  /// The models of a chain or a text reader: each a file, a folder, a hub name, or empty.
  struct Parts {
    std::filesystem::path detect;
    std::filesystem::path orient;
    std::filesystem::path recognize;
    std::filesystem::path classify;
    std::filesystem::path embed;

    /// Those that are set, in this order.
    INFERRY_API std::vector<std::filesystem::path> all() const;
  };

  std::filesystem::path config;  ///< The file that this was read from.
  std::optional<Task> task;
  std::filesystem::path model;  ///< The network's file, or the folder that holds it.
  std::vector<std::string> labels;
  std::filesystem::path labels_file;  ///< Empty if the labels are in the config, or there are none.
  Input input;
  std::vector<Step> preprocess;
  Postprocess postprocess;
  Parts parts;
  Runtime runtime;
};

/// Reads a config file, a model folder, or the config that belongs to a network's file. A step or
/// key that changes pixels and cannot be honoured is refused by name.
INFERRY_API ModelSpec read_spec(const std::filesystem::path& path);
/// As `read_spec`, but empty for a network that has no config.
INFERRY_API std::optional<ModelSpec> find_spec(const std::filesystem::path& path);
/// Reads the text of a config that stands, or would stand, at `path`.
INFERRY_API ModelSpec parse_spec(std::string_view text, const std::filesystem::path& path);
/// Reads the `preprocess` list of an inferry.yaml from JSON.
INFERRY_API std::vector<Step> parse_steps(std::string_view json);
INFERRY_API Layout parse_layout(std::string_view name);

/// The spec as an inferry.yaml for the folder of its config.
INFERRY_API std::string to_yaml(const ModelSpec& spec);
/// An inferry.yaml for a bare network, with a comment on each line that is a guess.
INFERRY_API std::string draft_yaml(const Session& session, const std::filesystem::path& file);

}  // namespace inferry
