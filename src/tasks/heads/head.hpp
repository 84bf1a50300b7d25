#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "core/fail.hpp"
#include "tasks/labels.hpp"

namespace inferry {

/// A call's filters, checked and with the classes looked up. What is empty is the model's own.
struct Selection {
  std::optional<int> top_k{};
  std::optional<double> score{};
  std::optional<double> iou{};
  std::optional<int> max_objects{};
  std::vector<int> classes{};  ///< Sorted. Empty for all.

  bool wants(int id) const { return classes.empty() || std::ranges::binary_search(classes, id); }
};

/// An output of the network for one picture, as it declares it or as a trial run gave it.
struct OutputShape {
  std::string name;
  Shape shape;
  DType dtype;

  int rank() const { return static_cast<int>(shape.size()); }
};

/// What a head is made from.
struct HeadContext {
  const ModelSpec& spec;
  std::vector<OutputShape> outputs;
  Size input;        ///< The size that gave those shapes.
  bool knows_scale;  ///< The network is told how the picture was resized.

  /// `postprocess.output` if it is set, or else the first of `usual` that there is, or the first.
  size_t main_output(std::initializer_list<std::string_view> usual) const;
};

/// What comes to the host of outputs on a GPU.
struct Reduction {
  using Decoder = std::function<void(std::span<const Tensor> on_host, Result& result)>;

  std::vector<Tensor> tensors;
  Decoder decode{};  ///< Empty if the tensors are the outputs themselves.
};

/// Turns a network's outputs for one picture into an answer. Threads share it. Its maker throws if
/// the outputs do not fit, and leaves their shapes for the caller to add.
class Head {
 public:
  Head() = default;
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  virtual void decode(std::span<const Tensor> outputs, const Mapping& mapping,
                      const Selection& selection, Result& result) const = 0;
  /// Queues work on the GPU that shrinks large outputs. The arguments must outlive its decoder.
  virtual Reduction reduce(std::span<const Tensor> outputs, const Mapping& /*mapping*/,
                           const Selection& /*selection*/) const {
    return {{outputs.begin(), outputs.end()}};
  }
  /// False if the outputs do not have a row for each picture.
  virtual bool can_batch() const { return true; }

  Labels labels;
};

std::unique_ptr<Head> make_classifier(const HeadContext& context);
std::unique_ptr<Head> make_detector(const HeadContext& context);
std::unique_ptr<Head> make_segmenter(const HeadContext& context);
std::unique_ptr<Head> make_dense(const HeadContext& context);
std::unique_ptr<Head> make_embedder(const HeadContext& context);
std::unique_ptr<Head> make_text_finder(const HeadContext& context);
std::unique_ptr<Head> make_text_recognizer(const HeadContext& context);

constexpr int64_t kAnySize = Dimension::kDynamic;

/// A network may change its shapes from run to run, so this throws unless the output has the
/// `expected` one, in which kAnySize stands for any.
const Tensor& checked_output(std::span<const Tensor> outputs, size_t index, const Shape& expected);
/// The same as contiguous float32.
Tensor floats(std::span<const Tensor> outputs, size_t index, const Shape& expected);

/// `shape` with kAnySize on the given axes.
Shape with_any(Shape shape, std::initializer_list<int> axes);

/// `activation`, which must say whether a network's only score is a logit.
bool needs_sigmoid(Activation activation);

[[noreturn]] void fail_not_finite();
void check_no_nan(std::span<const Tensor> outputs);

bool are_probabilities(std::span<const float> values);

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }
inline double logit(double score) { return std::log(score / (1 - score)); }

}  // namespace inferry
