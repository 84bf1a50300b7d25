#include "preprocess/pipeline.hpp"

#include "core/fail.hpp"
#include "preprocess/cpu/run_plan.hpp"
#include "preprocess/device/writer.hpp"
#include "preprocess/geometry.hpp"

namespace inferry {

Pipeline::Pipeline(const std::vector<Step>& steps, TensorFormat format,
                   const PreprocessOptions& options)
    : chain_(steps, format), options_(options), plans_(chain_, options.limits) {
  if (!options.device.is_cpu()) on_device_ = std::make_shared<DeviceWriter>(chain_, options);
}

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
  if (!header.device.is_cpu() && header.device != device()) {
    fail(ErrorCode::invalid_argument, "the pixels are on {}, but the steps run on {}",
         to_string(header.device), to_string(device()));
  }
  const bool is_for_gpu_decoder = on_device_ && on_device_->decodes(*decoder);
  auto plan =
      plans_.get(header.orientation.upright(header.size),
                 header.reducible && options_.decode == Decode::fast && !is_for_gpu_decoder);
  return {std::move(decoder), std::move(plan), is_for_gpu_decoder};
}

Tensor Pipeline::allocate(size_t count, Size size) const {
  if (count > 0) checked_size(size.height, size.width, options_.limits, "the padded picture");
  return Tensor::empty(batch_shape(count, size), chain_.output.format.dtype, device());
}

Staged Pipeline::write(Prepared picture, const Tensor& batch, size_t index) const {
  const size_t slot_bytes = batch.strides()[0] * item_size(batch.dtype());
  const Slot slot{.data = static_cast<uint8_t*>(batch.address()) + index * slot_bytes,
                  .size = slot_size(batch, chain_.output.format.layout),
                  .transform = &chain_.output};
  if (on_device_) return on_device_->stage(std::move(picture), slot.data, slot.size);
  run_plan(*picture.plan, *picture.decoder, slot);
  if (!chain_.batch_fill) return nullptr;
  for (const Rect rect : frame_around(whole(picture.mapping().output), whole(slot.size))) {
    fill_slot({rect, *chain_.batch_fill}, slot);
  }
  return nullptr;
}

Failures Pipeline::write_staged(std::span<const Staged> pictures, int threads) const {
  return on_device_->write(pictures, threads);
}

Device device_of(const Picture& picture) {
  if (const auto* planes = std::get_if<Picture::Planes>(&picture.content()))
    return planes->y.device();
  const auto* pixels = std::get_if<Picture::Pixels>(&picture.content());
  return pixels != nullptr && !pixels->strips.empty() ? pixels->strips[0].device() : Device();
}

Size slot_size(const Tensor& batch, Layout layout) {
  const size_t axis = layout == Layout::nchw ? 2 : 1;
  return {static_cast<int>(batch.shape()[axis]), static_cast<int>(batch.shape()[axis + 1])};
}

}  // namespace inferry
