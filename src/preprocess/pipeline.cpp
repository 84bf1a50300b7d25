#include "preprocess/pipeline.hpp"

#include "preprocess/cpu/run_plan.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {

Pipeline::Pipeline(const std::vector<Step>& steps, TensorFormat format,
                   const PreprocessOptions& options)
    : chain_(steps, format), options_(options), plans_(chain_, options.limits) {}

Shape Pipeline::batch_shape(size_t count, Size size) const {
  const auto pictures = static_cast<int64_t>(count);
  const int channels = chain_.output.channels;
  if (chain_.output.format.layout == Layout::nchw)
    return {pictures, channels, size.height, size.width};
  return {pictures, size.height, size.width, channels};
}

Prepared Pipeline::prepare(const Picture& picture) const {
  auto decoder = open_picture(picture, options_.limits);
  const Header& header = decoder->header();
  auto plan = plans_.get(header.orientation.upright(header.size),
                         header.reducible && options_.decode == Decode::fast);
  return {std::move(decoder), std::move(plan)};
}

Tensor Pipeline::allocate(size_t count, Size size) const {
  if (count > 0) checked_size(size.height, size.width, options_.limits, "the padded picture");
  return Tensor::empty(batch_shape(count, size), chain_.output.format.dtype);
}

void Pipeline::write(Prepared picture, const Tensor& batch, size_t index) const {
  const size_t slot_bytes = batch.strides()[0] * item_size(batch.dtype());
  const Slot slot{.data = static_cast<uint8_t*>(batch.address()) + index * slot_bytes,
                  .size = slot_size(batch, chain_.output.format.layout),
                  .transform = &chain_.output};
  run_plan(*picture.plan, *picture.decoder, slot);
  if (!chain_.batch_fill) return;
  for (const Rect rect : frame_around(whole(picture.mapping().output), whole(slot.size))) {
    fill_slot({rect, *chain_.batch_fill}, slot);
  }
}

Size slot_size(const Tensor& batch, Layout layout) {
  const size_t axis = layout == Layout::nchw ? 2 : 1;
  return {static_cast<int>(batch.shape()[axis]), static_cast<int>(batch.shape()[axis + 1])};
}

}  // namespace inferry
