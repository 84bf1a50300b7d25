#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "inferry/preprocess.hpp"
#include "inferry/result.hpp"
#include "inferry/spec.hpp"

namespace inferry {

/// What to keep of an answer. Each that is empty is the model's own, and each applies only to the
/// tasks that have a use for it.
struct Filters {
  std::optional<int> top_k{};
  std::optional<double> score{};  ///< Objects and lines of text must score above it.
  std::optional<double> iou{};    ///< Of two objects that overlap by more, the worse is dropped.
  std::vector<std::string> classes{};  ///< The labels or ids of the objects or segments to keep.
  std::optional<int> max_objects{};
};

/// Gives the answer for one picture's outputs. The model fills in the rest: the size, the source,
/// labels that are empty, the segments of a mask, and the config's task. Threads call it at once.
using Postprocessor = std::function<Result(const TensorMap& outputs, const Mapping& mapping)>;

/// The config's `runtime` section fills in an engine that is auto, and counts that are 0.
struct ModelOptions {
  std::string engine = "auto";
  Device device{};
  int threads = 0;             ///< For decoding and the engine together. 0 is every core.
  int batch_size = 0;          ///< The most pictures in one run of the network. 0 is one.
  std::optional<int> top_k{};  ///< Short for `filters.top_k`.
  Decode decode = Decode::exact;
  Limits limits{};
  EngineOptions options{};
  std::optional<Task> task{};       ///< In place of the config's, as to embed with a classifier.
  Filters filters{};                ///< For every call.
  std::optional<bool> normalize{};  ///< Whether embeddings are scaled to a length of 1.
  bool raw = false;                 ///< Results hold `outputs` and `mapping`, and no answer.
  Postprocessor postprocess{};      ///< In place of the built-in one.
  int streams = 0;  ///< The most runs of a network at once. 0 is one for each thread.
};

/// The options that a model with this config runs with.
INFERRY_API ModelOptions with_defaults(const ModelSpec::Runtime& runtime, ModelOptions options);

class Executor;
class ResultStream;

/// Pictures in, answers out. Copies and threads share one model, and a result does not depend on
/// what else is running.
class INFERRY_API Model {
 public:
  /// Gives the next picture, or nothing at the end.
  using Source = std::function<std::optional<Picture>()>;
  /// The waiting thread calls it about 20 times a second. What it throws ends the wait.
  using Watch = std::function<void()>;

  explicit Model(const ModelSpec& spec, const ModelOptions& options = {});

  /// A chain's task is `detect`.
  const ModelSpec& spec() const;
  /// Of the first network, for a model with several.
  const Session& session() const;
  /// For jobs that bring tensors, within the same threads. It lives as long as the model.
  Executor& executor() const;
  /// By class id. Empty for a model without labels.
  const std::vector<std::string>& labels() const;

  /// Throws if the picture fails. In both forms, a watch that throws cancels the work.
  Result operator()(const Picture& picture, const Filters& filters = {},
                    const Watch& watch = nullptr) const;
  /// In order. A picture that fails gets a result with `error` set.
  std::vector<Result> operator()(std::span<const Picture> pictures, const Filters& filters = {},
                                 const Watch& watch = nullptr) const;
  /// As for a list, in bounded memory. It reads a few pictures ahead, and copies those that are
  /// arrays or bytes, so the source may reuse its buffer.
  ResultStream stream(Source source, const Filters& filters = {}) const;
  /// Never waits, so the caller bounds how many pictures it has under way. Throws for bad filters.
  /// Otherwise `done` is called once, usually on one of the model's threads; it must not throw,
  /// block or drop the last copy of the model. Returns a function that cancels the work.
  std::function<void()> submit(Picture picture, const Filters& filters,
                               std::function<void(Result)> done) const;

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
  std::optional<Result> next(const Model::Watch& watch = nullptr);
  /// The picture of the latest result, for drawing on. Null before the first.
  std::shared_ptr<const Picture> picture() const;

 private:
  friend class Model;
  struct State;
  explicit ResultStream(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// Where a hub model such as "timm/resnet18.a1_in1k" or "ocr" is kept once pulled. Empty for any
/// other text.
INFERRY_API std::optional<std::filesystem::path> hub_folder(std::string_view name);
/// `name` if it is a file or folder, and otherwise the folder of the pulled model of that name.
INFERRY_API std::filesystem::path locate_model(const std::filesystem::path& name);

/// Loads a model folder, a network's file, or a hub model that has been pulled.
INFERRY_API Model load(const std::filesystem::path& name, const ModelOptions& options = {});

}  // namespace inferry
