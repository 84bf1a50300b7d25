#include "inferry/draw.hpp"

#include <nanobind/stl/filesystem.h>

#include "result.hpp"

namespace inferry::python {

void bind_draw(nb::module_& module, nb::class_<HeldResult> results) {
  using namespace nb::literals;
  results
      .def(
          "draw",
          [](nb::handle self, nb::handle picture) {
            return package_object("_draw", "draw")(self, picture);
          },
          "picture"_a.none() = nb::none(),
          "The result on a copy of its picture, or of another of the same size.")
      .def("_repr_png_", [](nb::handle self) { return package_object("_draw", "shown")(self); });
  module.def("draw", [](const HeldResult& result, nb::handle object) {
    const Picture picture = to_picture(object);
    const nb::gil_scoped_release unlocked;
    return draw(result, picture);
  });
  module.def("encode_png", [](const Tensor& pixels) {
    const std::vector<uint8_t> file = [&] {
      const nb::gil_scoped_release unlocked;
      return encode_png(pixels);
    }();
    return nb::bytes(file.data(), file.size());
  });
  module.def(
      "save",
      [](const Tensor& pixels, const std::filesystem::path& file) {
        save(pixels, file, Existing::replace);
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace inferry::python
