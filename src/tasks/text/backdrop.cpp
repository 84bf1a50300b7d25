#include "tasks/text/backdrop.hpp"

#include "core/file.hpp"
#include "preprocess/pipeline.hpp"

namespace inferry {
namespace {

/// How much each pixel differs from the one above it, in all.
int64_t contrast(const Tensor& pixels) {
  const auto samples = pixels.values<const uint8_t>();
  const auto row = static_cast<size_t>(pixels.strides()[0]);
  int64_t sum = 0;
  for (size_t i = row; i < samples.size(); ++i) sum += std::abs(samples[i] - samples[i - row]);
  return sum;
}

}  // namespace

Tensor decode_with_contrast(const Picture& picture, const Limits& limits) {
  if (!device_of(picture).is_cpu()) return decode(picture, limits);
  // A pipe can be read only once.
  Picture::Content content = picture.content();
  if (const auto* file = std::get_if<Picture::File>(&content)) {
    const auto [bytes, owner] = read_file(file->path, limits.max_file_bytes);
    content = Picture::Encoded{bytes, owner};
  }
  const Pipeline as_is({}, {.dtype = DType::uint8, .layout = Layout::nhwc}, {.limits = limits});
  const auto decode_over = [&](Backdrop& backdrop) {
    Prepared prepared = as_is.prepare(Picture(content));
    prepared.decoder->set_backdrop(backdrop);
    const Tensor batch = as_is.allocate(1, prepared.mapping().output);
    as_is.write(std::move(prepared), batch, 0);
    return batch.select(0, 0);
  };
  Backdrop white;
  Tensor over_white = decode_over(white);
  if (!white.shows) return over_white;
  Backdrop black{.is_black = true};
  Tensor over_black = decode_over(black);
  return contrast(over_black) > contrast(over_white) ? over_black : over_white;
}

}  // namespace inferry
