#include "inferry/draw.hpp"

#include "core/fail.hpp"
#include "draw/answers.hpp"

namespace inferry {
namespace {

Tensor pixels_for(const Result& result, const Picture& picture) {
  // Opening a named pipe again would wait for ever.
  const auto* file = std::get_if<Picture::File>(&picture.content());
  if (std::error_code ignored; file != nullptr && std::filesystem::is_other(file->path, ignored)) {
    fail(ErrorCode::invalid_argument, "{}: a pipe cannot be read again to draw on it",
         picture.source());
  }
  // The model may have had a higher limit, and has accepted a picture of this size.
  Limits limits;
  limits.max_pixels = std::max(limits.max_pixels, Size{result.height, result.width}.area());
  Tensor pixels = decode(picture, limits);
  // A result that the user made has no size.
  if (result.width > 0 && pixels.shape() != Shape{result.height, result.width, 3}) {
    fail(ErrorCode::invalid_argument, "the result is for a picture of {} x {}, but {} is {} x {}",
         result.width, result.height, picture.source().empty() ? "this one" : picture.source(),
         pixels.shape()[1], pixels.shape()[0]);
  }
  return pixels;
}

}  // namespace

Tensor draw(const Result& result, const Picture& picture) {
  if (result.error) throw Error(*result.error);
  Tensor pixels = pixels_for(result, picture);
  about(picture.source(), [&] {
    const drawing::Canvas canvas(pixels);
    if (result.map) drawing::draw_map(canvas, *result.map);
    drawing::draw_segments(canvas, result.segments);
    drawing::draw_objects(canvas, result.objects);
    drawing::draw_lines(canvas, result.lines);
    drawing::draw_classes(canvas, result.classes);
  });
  return pixels;
}

}  // namespace inferry
