#pragma once

#include "inferry/engine.hpp"

namespace inferry {

/// The ModelSource::format of a file.
std::string format_of(const std::filesystem::path& file);
bool is_network_format(std::string_view format);

/// The forms in which a file or folder offers its network, the most portable first, each with its
/// format set. Throws if there is none, or if it is not clear which file is meant.
std::vector<ModelSource> network_sources(const ModelSource& model);

/// "owner/name", unless it ends like a file: "models/net.onnx" is a path with a typing mistake, and
/// must not be sent to the hub.
bool is_hub_name(std::string_view name);

}  // namespace inferry
