#pragma once

#include "inferry/session.hpp"

namespace inferry {

struct LoadedNetwork {
  std::shared_ptr<Engine> engine;
  ModelSource source;
  std::unique_ptr<Network> network;
  std::string engine_name;
  std::string reason;
};

/// Chooses the engine and the form of the model that it reads, and loads it.
LoadedNetwork load_network(const ModelSource& model, const SessionOptions& options);

}  // namespace inferry
