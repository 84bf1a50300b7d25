#include <algorithm>

#include "core/fail.hpp"
#include "runtime/converters.hpp"

namespace inferry {
namespace {

/// Sequence i is values[offsets[i]] up to values[offsets[i + 1]].
class Offsets {
 public:
  explicit Offsets(const Tensor& given) {
    check_lossless(given, DType::int64);
    tensor_ = given.cast(DType::int64).contiguous();
    offsets_ = tensor_.values<const int64_t>();
    if (given.rank() != 1 || offsets_.empty() || offsets_[0] != 0 ||
        !std::ranges::is_sorted(offsets_)) {
      fail(ErrorCode::invalid_argument,
           "ragged offsets must be a list that starts at 0 and never falls");
    }
  }

  int64_t count() const { return std::ssize(offsets_) - 1; }
  int64_t total() const { return offsets_.back(); }
  int64_t longest() const {
    int64_t longest = 0;
    for (int64_t i = 0; i < count(); ++i) longest = std::max(longest, length(i));
    return longest;
  }
  Tensor in_packed(const Tensor& values, int64_t i) const {
    return values.slice(0, offsets_[i], offsets_[i + 1]);
  }
  Tensor in_padded(const Tensor& batch, int64_t i) const {
    return batch.select(0, i).slice(0, 0, length(i));
  }

 private:
  int64_t length(int64_t i) const { return offsets_[i + 1] - offsets_[i]; }

  Tensor tensor_;
  std::span<const int64_t> offsets_;
};

/// Sets every element of `tensor` to the one value of `scalar`.
void fill(const Tensor& tensor, const Tensor& scalar) {
  tensor.copy_from(
      Tensor::borrow(scalar.address(), tensor.shape(), scalar.dtype(),
                     {.strides = Shape(tensor.shape().size(), 0), .device = scalar.device()}));
}

class RaggedConverter final : public Converter {
 public:
  std::vector<Tensor> to_engine(std::span<const Tensor> given, std::span<const TensorInfo> inputs,
                                Stream /*stream*/) const override {
    if (given.size() < 2 || given.size() > 3 || (given.size() == 3 && given[2].size() != 1) ||
        inputs.empty() || inputs.size() > 2) {
      fail(ErrorCode::invalid_argument,
           "ragged takes values, offsets and perhaps one padding value, and makes a batch and "
           "perhaps its mask");
    }
    const Tensor& values = given[0];
    const Offsets offsets(given[1]);
    if (values.rank() == 0 || values.shape()[0] != offsets.total()) {
      fail(ErrorCode::invalid_argument, "the offsets end at {}, but the values have shape {}",
           offsets.total(), to_string(values.shape()));
    }
    const TensorInfo& input = inputs[0];
    const int64_t fixed_length =
        input.shape && input.shape->size() > 1 ? (*input.shape)[1].size : 0;
    Shape shape = values.shape();
    shape[0] = std::max(offsets.longest(), fixed_length);
    shape.insert(shape.begin(), offsets.count());
    check_shape(shape, input);
    const DType dtype = input.dtype.value_or(values.dtype());
    check_lossless(values, dtype);

    std::vector made = {Tensor::zeros(shape, dtype)};
    if (given.size() == 3) {
      check_lossless(given[2], dtype);
      fill(made[0], given[2].clone());
    }
    for (int64_t i = 0; i < offsets.count(); ++i)
      offsets.in_padded(made[0], i).copy_from(offsets.in_packed(values, i));
    if (inputs.size() == 1) return made;

    made.push_back(Tensor::zeros({shape[0], shape[1]}, inputs[1].dtype.value_or(DType::int64)));
    const Tensor one = Tensor::of<uint8_t>({1}, {});
    for (int64_t i = 0; i < offsets.count(); ++i) fill(offsets.in_padded(made[1], i), one);
    return made;
  }

  Tensor from_engine(const Tensor& output, std::span<const Tensor> given,
                     Stream /*stream*/) const override {
    if (given.size() != 1)
      fail(ErrorCode::invalid_argument, "a ragged output takes only the offsets");
    const Offsets offsets(given[0]);
    if (output.rank() < 2 || output.shape()[0] != offsets.count() ||
        output.shape()[1] < offsets.longest()) {
      fail(ErrorCode::invalid_argument, "expected {} sequences of up to {}, got shape {}",
           offsets.count(), offsets.longest(), to_string(output.shape()));
    }
    Shape shape(output.shape().begin() + 1, output.shape().end());
    shape[0] = offsets.total();
    Tensor values = Tensor::empty(shape, output.dtype());
    for (int64_t i = 0; i < offsets.count(); ++i)
      offsets.in_packed(values, i).copy_from(offsets.in_padded(output, i));
    return values;
  }
};

}  // namespace

std::shared_ptr<const Converter> make_ragged_converter() {
  return std::make_shared<RaggedConverter>();
}

}  // namespace inferry
