#include "inferry/preprocess.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <format>

#include "bindings.hpp"
#include "inferry/spec.hpp"
#include "pickling.hpp"

namespace inferry::python {
namespace {

using namespace nb::literals;

/// In Python a batch is its pixels, with the rest as attributes.
struct BatchTensor : Tensor {
  explicit BatchTensor(Batch whole) : Tensor(whole.pixels), batch(std::move(whole)) {}

  Batch batch;
};

nb::tuple to_tuple(Size size) { return nb::make_tuple(size.height, size.width); }
nb::tuple to_tuple(Point point) { return nb::make_tuple(point.x, point.y); }

void bind_mapping(nb::module_& module) {
  nb::class_<Mapping>(module, "Mapping",
                      "How a preprocessed picture relates to the upright original.")
      .def_prop_ro(
          "original_size", [](const Mapping& self) { return to_tuple(self.original); },
          "Height and width.")
      .def_prop_ro("output_size", [](const Mapping& self) { return to_tuple(self.output); })
      .def_prop_ro(
          "content",
          [](const Mapping& self) {
            return nb::make_tuple(self.content.left, self.content.top, self.content.right(),
                                  self.content.bottom());
          },
          "x1, y1, x2 and y2 of the part of the output that is not padding.")
      .def_ro("matrix", &Mapping::matrix,
              "3 x 3, row by row, from output positions to original ones.")
      .def(
          "to_original",
          [](const Mapping& self, double x, double y) {
            return to_tuple(self.to_original({x, y}));
          },
          "x"_a, "y"_a)
      .def(
          "to_output",
          [](const Mapping& self, double x, double y) { return to_tuple(self.to_output({x, y})); },
          "x"_a, "y"_a)
      .def("__repr__", [](const Mapping& self) {
        return to_str(std::format("Mapping([{}, {}] to [{}, {}])", self.original.height,
                                  self.original.width, self.output.height, self.output.width));
      });
}

}  // namespace

void bind_preprocess(nb::module_& module) {
  nb::class_<Limits>(module, "Limits", "A picture past one of these is refused from its header.")
      .def(nb::init<int64_t, int64_t>(), nb::kw_only(), "max_pixels"_a = Limits().max_pixels,
           "max_file_bytes"_a = Limits().max_file_bytes)
      .def_ro("max_pixels", &Limits::max_pixels)
      .def_ro("max_file_bytes", &Limits::max_file_bytes);
  bind_mapping(module);

  nb::class_<BatchTensor, Tensor>(module, "Batch", "The tensor that Preprocess makes.")
      .def_prop_ro(
          "mappings", [](const BatchTensor& self) { return self.batch.mappings; },
          "One for each picture.")
      .def_prop_ro(
          "mask", [](const BatchTensor& self) { return self.batch.mask(); },
          "int64 [pictures, height, width]: 1 on a picture, 0 on its padding.")
      .def("__getstate__", [](const BatchTensor& self) { return state_of(self.batch); })
      .def("__setstate__", [](BatchTensor* self, const nb::tuple& state) {
        new (self) BatchTensor(batch_from(state));
      });

  nb::class_<Preprocess>(module, "Preprocess")
      .def_static("from_steps",
                  [](std::string_view json, std::string_view dtype, std::string_view layout,
                     int threads, std::string_view mode, Limits limits, std::string_view device) {
                    return Preprocess(parse_steps(json), {parse_dtype(dtype), parse_layout(layout)},
                                      {threads, parse_decode(mode), limits, parse_device(device)});
                  })
      .def_static(
          "from_config",
          [](const std::filesystem::path& path, int threads, std::string_view mode, Limits limits,
             std::string_view device) {
            return Preprocess::from_config(
                path, {threads, parse_decode(mode), limits, parse_device(device)});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("run", [](const Preprocess& self, nb::handle objects, uintptr_t stream) {
        const auto pictures = to_pictures(objects);
        const nb::gil_scoped_release unlocked;
        return BatchTensor(self(pictures, to_stream(stream)));
      });

  module.def(
      "decode",
      [](nb::handle object, Limits limits) {
        const Picture picture = to_picture(object);
        const nb::gil_scoped_release unlocked;
        return decode(picture, limits);
      },
      "picture"_a.none(), nb::kw_only(), "limits"_a = Limits(),
      "The picture as a viewer shows it: height x width x 3 uint8 RGB, upright, over white.");
}

}  // namespace inferry::python
