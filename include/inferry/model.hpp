#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "inferry/preprocess.hpp"
#include "inferry/result.hpp"
#include "inferry/spec.hpp"

namespace inferry {

struct ModelOptions {
  std::string engine = "auto";
  Device device{};
  int threads = 0;     ///< For decoding and the engine together. 0 is every core.
  int batch_size = 1;  ///< The most pictures in one run of the network.
  std::optional<int> top_k{};
  Decode decode = Decode::exact;
  Limits limits{};
  EngineOptions options{};
};

class ResultStream;

/// Pictures in, answers out. Copies and threads share one model, and a result does not depend on
/// what else is running.
class INFERRY_API Model {
 public:
  /// Gives the next picture, or nothing at the end.
  using Source = std::function<std::optional<Picture>()>;

  explicit Model(const ModelSpec& spec, const ModelOptions& options = {});

  const ModelSpec& spec() const;
  const Session& session() const;
  /// By class id. Empty for a model without labels.
  const std::vector<std::string>& labels() const;

  /// Throws if the picture fails.
  Result operator()(const Picture& picture) const;
  /// In order. A picture that fails gets a result with `error` set.
  std::vector<Result> operator()(std::span<const Picture> pictures) const;
  /// As for a list, in bounded memory. It reads a few pictures ahead, and copies those that are
  /// arrays or bytes, so the source may reuse its buffer.
  ResultStream stream(Source source) const;

 private:
  friend class ResultStream;
  struct State;
  std::shared_ptr<State> state_;
};

/// For one thread at a time. Dropping it cancels the pictures that it has read ahead.
class INFERRY_API ResultStream {
 public:
  ResultStream(ResultStream&&) noexcept;
  ResultStream& operator=(ResultStream&&) noexcept;
  ~ResultStream();

  /// Nothing at the end. What the source throws comes after the results of all earlier pictures.
  std::optional<Result> next();

 private:
  friend class Model;
  struct State;
  explicit ResultStream(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// Where a hub model such as "timm/resnet18.a1_in1k" is kept once pulled. Empty for any other text.
INFERRY_API std::optional<std::filesystem::path> hub_folder(std::string_view name);
/// `name` if it is a file or folder, and otherwise the folder of the pulled model of that name.
INFERRY_API std::filesystem::path locate_model(const std::filesystem::path& name);

/// Loads a model folder, a network's file, or a hub model that has been pulled.
INFERRY_API Model load(const std::filesystem::path& name, const ModelOptions& options = {});

}  // namespace inferry
