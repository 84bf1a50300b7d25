#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "inferry/tensor.hpp"

namespace inferry::serve {

/// What a config.pbtxt says. Without one, all is as it is here.
struct Config {
  struct Port {
    Shape dims;  ///< Without the batch, as is `reshape`.
    std::optional<Shape> reshape;
    bool is_ragged = false;
    std::string label_file;
  };
  /// An input that describes a ragged one, and that the server makes.
  struct BatchInput {
    enum class Kind { counts, ends, offsets, longest_as_shape, shapes, flat_shapes };
    Kind kind;
    std::string source;
  };

  std::optional<int> max_batch;
  bool merges = false;
  int max_waiting = 0;
  int instances = 0;
  std::optional<Device> device;
  std::string file;
  size_t latest_versions = 1;
  std::vector<int64_t> versions;  ///< In place of the latest.
  std::map<std::string, Port> inputs;
  std::map<std::string, Port> outputs;
  std::map<std::string, BatchInput> batch_inputs;
  std::map<std::string, std::string> scattered;  ///< An output, and the input whose shape it has.
  std::vector<std::string> ignored;              ///< The settings that have no effect here.
};

/// Refuses what would give other answers than under Triton, such as an ensemble.
Config parse_config(std::string_view text);
/// Of the model in this folder.
Config read_config(const std::filesystem::path& folder);

}  // namespace inferry::serve
