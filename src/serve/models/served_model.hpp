#pragma once

#include "inferry/executor.hpp"
#include "serve/models/signature.hpp"
#include "serve/models/statistics.hpp"

namespace inferry::serve {

/// One version of a model, loaded and warm. Threads share it, and change only what is mutable.
class ServedModel {
 public:
  struct Origin {
    std::string name;
    int64_t version;
    std::filesystem::path model;  ///< With all of its versions.
    std::filesystem::path files;  ///< Of this one.
  };

  ServedModel(const Origin& origin, Config settings, const ServerOptions& options);

  Executor& executor() const { return model ? model->executor() : *bare_; }
  /// Since it began to serve.
  std::map<int64_t, BatchCount> batches() const;

  std::string name;
  std::string version;
  Config config;
  Device device;
  int batch_size = 1;
  int max_under_way = 0;
  std::optional<Model> model;  ///< If it has a task.
  bool takes_tensors = true;   ///< One of several networks does not.
  Signature signature;
  std::unique_ptr<Collator> collator;
  std::optional<Preprocess> preprocess;  ///< For pictures whose answer is tensors.
  size_t picture_input = 0;

  mutable Statistics statistics;
  mutable std::atomic<int> under_way = 0;
  /// The longest that a job of tensors has taken lately, in nanoseconds.
  mutable std::atomic<int64_t> recent_cost = 1'000'000;

 private:
  void describe(const Origin& origin, const std::optional<ModelSpec>& spec,
                const ServerOptions& options);
  void warm_up() const;

  std::unique_ptr<Executor> bare_;
  std::map<int64_t, BatchCount> warming_;
};

using ModelHandle = std::shared_ptr<const ServedModel>;

}  // namespace inferry::serve
