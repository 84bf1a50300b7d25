#include <algorithm>
#include <numeric>

#include "tasks/heads/head.hpp"

namespace inferry {
namespace {

using Pool = ModelSpec::Pool;

class Embedder final : public Head {
 public:
  explicit Embedder(const HeadContext& context)
      : output_(context.main_output({"embedding", "image_embeds", "pooler_output"})),
        shape_(context.outputs[output_].shape),
        normalize_(context.spec.postprocess.normalize) {
    const int rank = context.outputs[output_].rank();
    if (rank < 2 || rank > 4 || shape_[0] != 1 || std::ranges::count(shape_, 0) > 0) {
      fail(ErrorCode::invalid_model,
           "an embedding has the shape [batch, size], [batch, tokens, size] or a map's");
    }
    if (context.outputs[output_].name == "logits" && context.spec.postprocess.output.empty()) {
      fail(ErrorCode::invalid_model,
           "it gives only class scores; to embed with those, set postprocess.output to logits");
    }
    if (rank == 4 && context.spec.input.layout == Layout::nchw) axis_ = 1;
    if (rank > 2) shape_ = with_any(shape_, {axis_ == 1 ? 3 : 1, rank - 2});
    pool_ = context.spec.postprocess.pool.value_or(rank == 4 ? Pool::mean : Pool::first);
  }

  void decode(std::span<const Tensor> outputs, const Mapping& /*mapping*/,
              const Selection& /*selection*/, Result& result) const override {
    const Tensor tensor = floats(outputs, output_, shape_);
    const auto values = tensor.values<const float>();
    const size_t size = axis_ == 1 ? shape_[1] : shape_.back();
    const size_t places = values.size() / size;
    if (places == 0) fail(ErrorCode::invalid_model, "the network gave an empty output");
    const size_t pooled = pool_ == Pool::mean ? places : 1;
    std::vector<double> sums(size);
    for (size_t place = 0; place < pooled; ++place) {
      for (size_t i = 0; i < size; ++i)
        sums[i] += values[axis_ == 1 ? i * places + place : place * size + i];
    }
    const double length =
        std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
    if (!std::isfinite(length)) fail_not_finite();
    const double divisor = normalize_ && length > 0 ? length : static_cast<double>(pooled);
    result.embedding.resize(size);
    std::ranges::transform(sums, result.embedding.begin(),
                           [&](double sum) { return static_cast<float>(sum / divisor); });
  }

 private:
  size_t output_;
  Shape shape_;
  bool normalize_;
  int axis_ = -1;  // Of the features.
  Pool pool_;
};

}  // namespace

std::unique_ptr<Head> make_embedder(const HeadContext& context) {
  return std::make_unique<Embedder>(context);
}

}  // namespace inferry
