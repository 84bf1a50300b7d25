#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "sharing.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;

/// The start of Pillow 12's and 13's ImagingMemoryInstance, to which `Image.getim()` points.
struct PillowImage {
  int mode;
  int type;
  int depth;
  int bands;
  int width;
  int height;
  void* palette;
  void* rows_of_bytes;
  void* rows_of_words;
  uint8_t** rows;
  void* block;
  void* blocks;
  int pixel_bytes;
  int row_bytes;
};

/// Views of the image's own memory, which Pillow keeps in blocks. Empty if it looks different.
std::vector<Tensor> pillow_strips(nb::handle image, int height, int width, int channels) {
  const nb::object capsule = image.attr("getim")();
  const auto* inner =
      static_cast<const PillowImage*>(PyCapsule_GetPointer(capsule.ptr(), "Pillow Imaging"));
  if (inner == nullptr) throw nb::python_error();
  const int pixel_bytes = channels == 1 ? 1 : 4;
  if (inner->height != height || inner->width != width || inner->pixel_bytes != pixel_bytes ||
      inner->row_bytes != width * pixel_bytes)
    return {};

  const auto owner = keep(image.attr("im"));
  std::vector<Tensor> strips;
  for (int top = 0, end = 1; end <= height; ++end) {
    if (end < height && inner->rows[end] - inner->rows[end - 1] == inner->row_bytes) continue;
    strips.push_back(Tensor::borrow(
        inner->rows[top], {end - top, width, channels}, DType::uint8,
        {.owner = owner, .strides = {inner->row_bytes, pixel_bytes, 1}, .read_only = true}));
    top = end;
  }
  return strips;
}

Picture encoded(const Tensor& bytes) {
  const auto dense = std::make_shared<Tensor>(bytes.contiguous());
  return Picture(Picture::Encoded{dense->values<const uint8_t>(), dense});
}

Picture convert(nb::handle object) {
  if (nb::isinstance<Picture>(object)) return nb::cast<const Picture&>(object);
  const bool is_array = PyObject_CheckBuffer(object.ptr()) != 0 && !nb::isinstance<nb::str>(object);
  if (!is_array && (nb::isinstance<nb::str>(object) || nb::hasattr(object, "__fspath__"))) {
    const auto path = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(object));
    return std::string(path.c_str(), path.size());
  }
  if (is_array || nb::hasattr(object, "__dlpack__")) {
    const Tensor tensor = to_tensor(object);
    return tensor.rank() == 1 && tensor.dtype() == DType::uint8 ? encoded(tensor) : Picture(tensor);
  }
  return nb::cast<Picture>(package_object("_pictures", "picture_of")(object));
}

}  // namespace

Picture to_picture(nb::handle object) {
  try {
    return convert(object);
  } catch (const nb::python_error& error) {
    return Picture(to_error(error, ErrorCode::invalid_picture));
  } catch (const Error& error) {
    return Picture(error);
  }
}

std::vector<Picture> to_pictures(nb::handle sequence) {
  std::vector<Picture> pictures;
  for (const nb::handle item : sequence) pictures.push_back(to_picture(item));
  return pictures;
}

void bind_pictures(nb::module_& module) {
  nb::class_<Picture>(module, "Picture",
                      "An array with its format: rgb, bgr, rgba, bgra, grey, nv12 or i420.")
      .def(
          "__init__",
          [](Picture* self, nb::handle pixels, std::string_view format) {
            new (self) Picture(to_tensor(pixels), parse_pixel_format(format));
          },
          "pixels"_a, "format"_a = "auto")
      .def_static(
          "from_planes",
          [](nb::handle y, nb::handle u, nb::handle v) {
            return Picture(Picture::Planes{to_tensor(y), to_tensor(u), to_tensor(v)});
          },
          "y"_a, "u"_a, "v"_a, "A 4:2:0 video frame as three arrays of two dimensions.");
  module.def("picture_of_bytes", [](const nb::bytes& bytes) { return encoded(to_tensor(bytes)); });
  module.def("picture_of_strips", [](std::vector<Tensor> strips, int orientation) {
    return Picture(Picture::Pixels{.strips = std::move(strips), .exif_orientation = orientation});
  });
  module.def("pillow_strips", pillow_strips);
}

}  // namespace inferry::python
