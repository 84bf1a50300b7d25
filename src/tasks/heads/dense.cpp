#include <algorithm>

#include "tasks/heads/kernels.hpp"
#include "tasks/heads/map_output.hpp"
#include "tasks/heads/taps.hpp"

namespace inferry {
namespace {

Tensor transposed(const Tensor& matrix) {
  const Shape& shape = matrix.shape();
  Tensor result = Tensor::empty({shape[1], shape[0]}, DType::float32);
  transpose(matrix.data<const float>(), shape[0], shape[1], result.data<float>());
  return result;
}

/// Resamples the first axis of a contiguous matrix.
Tensor resampled(const Tensor& matrix, const Taps& taps) {
  const int64_t width = matrix.shape()[1];
  Tensor result = Tensor::empty({std::ssize(taps.first), width}, DType::float32);
  const auto* from = matrix.data<const float>();
  auto* to = result.data<float>();
  for (int row = 0; row < std::ssize(taps.first); ++row)
    weighted_sum(from + taps.first[row] * width, width, taps.of(row),
                 {to + row * width, static_cast<size_t>(width)});
  return result;
}

class Dense final : public Head {
 public:
  explicit Dense(const HeadContext& context)
      : output_(context, context.main_output({"predicted_depth", "alphas"})),
        filter_(context.spec.postprocess.filter),
        is_logit_(context.spec.postprocess.activation == Activation::sigmoid) {
    if (output_.channels() != 1) fail(ErrorCode::invalid_model, "a dense map has one channel");
  }

  void decode(std::span<const Tensor> outputs, const Mapping& mapping,
              const Selection& /*selection*/, Result& result) const override {
    const Tensor map = output_.read(outputs);
    const MapTaps taps(mapping, output_.size_of(map), filter_);
    Tensor plane = map.select(0, 0);
    if (is_logit_) {
      plane = plane.clone();
      for (float& value : plane.values<float>()) value = sigmoid(value);
    }
    result.map = resampled(transposed(resampled(transposed(plane), taps.x)), taps.y);
  }

 private:
  MapOutput output_;
  Filter filter_;
  bool is_logit_;
};

}  // namespace

std::unique_ptr<Head> make_dense(const HeadContext& context) {
  return std::make_unique<Dense>(context);
}

}  // namespace inferry
