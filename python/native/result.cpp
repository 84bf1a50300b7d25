#include "result.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <format>

namespace inferry::python {
namespace {

using namespace nb::literals;
using Pairs = std::vector<std::array<double, 2>>;
template <class T>
using MaybeList = std::optional<std::vector<T>>;

std::string repr_of(std::string_view text) { return nb::repr(to_str(text)).c_str(); }

nb::object to_numpy(const Tensor& tensor) { return nb::cast(tensor).attr("numpy")(); }

nb::object embedding_array(const std::vector<float>& values) {
  return values.empty() ? nb::none() : to_numpy(Tensor::of(values, {-1}));
}

Pairs to_pairs(const std::vector<Point>& points) {
  Pairs pairs;
  for (const auto [x, y] : points) pairs.push_back({x, y});
  return pairs;
}

std::vector<Point> to_points(const Pairs& pairs) {
  std::vector<Point> points;
  for (const auto [x, y] : pairs) points.push_back({x, y});
  return points;
}

/// Copies, so that an entry outlives its result.
template <class Owner, class Member>
auto copy_of(Member Owner::* member) {
  return
      [member](const std::conditional_t<std::is_same_v<Owner, Result>, HeldResult, Owner>& self) {
        return self.*member;
      };
}

template <class Entry>
nb::class_<Entry> bind_labelled(nb::module_& module, const char* name) {
  return nb::class_<Entry>(module, name)
      .def_ro("id", &Entry::id)
      .def_prop_ro("label", [](const Entry& self) { return to_str(self.label); });
}

void bind_mask(nb::module_& module) {
  const auto pixels = [](const Mask& self) { return to_numpy(self.to_tensor()); };
  nb::class_<Mask>(module, "Mask", "Some of a picture's pixels.")
      .def(
          "__init__",
          [](Mask* self, nb::handle values) { new (self) Mask(Mask::of(to_tensor(values))); },
          "pixels"_a)
      .def_prop_ro("area", &Mask::area)
      .def("numpy", pixels, "bool of shape [height, width].")
      .def(
          "__array__",
          [pixels](const Mask& self, nb::handle dtype, nb::handle /*copy*/) {
            return pixels(self).attr("__array__")(dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def(
          "to_dict",
          [](const Mask& self) {
            nb::dict code;
            code["size"] = std::array{self.size.height, self.size.width};
            code["counts"] = self.counts();
            return code;
          },
          "COCO's run-length code.")
      .def("__repr__", [](const Mask& self) {
        return std::format("Mask(size=[{}, {}], area={})", self.size.height, self.size.width,
                           self.area());
      });
}

void bind_object(nb::module_& module) {
  bind_labelled<Object>(module, "Object")
      .def(
          "__init__",
          [](Object* self, int id, float score, std::array<float, 4> box, std::string label,
             std::optional<Mask> mask, const std::vector<std::array<float, 3>>& keypoints,
             const Pairs& polygon) {
            new (self) Object{
                id, std::move(label),  score, {box[0], box[1], box[2], box[3]}, std::move(mask),
                {}, to_points(polygon)};
            for (const auto [x, y, chance] : keypoints) self->keypoints.push_back({x, y, chance});
          },
          "id"_a, "score"_a, "box"_a, nb::kw_only(), "label"_a = "", "mask"_a = nb::none(),
          "keypoints"_a = nb::tuple(), "polygon"_a = nb::tuple())
      .def_ro("score", &Object::score)
      .def_prop_ro("box",
                   [](const Object& self) {
                     return std::array{self.box.x1, self.box.y1, self.box.x2, self.box.y2};
                   })
      .def_prop_ro("mask", copy_of(&Object::mask))
      .def_prop_ro("keypoints",
                   [](const Object& self) {
                     std::vector<std::array<float, 3>> points;
                     points.reserve(self.keypoints.size());
                     for (const auto [x, y, score] : self.keypoints)
                       points.push_back({x, y, score});
                     return points;
                   })
      .def_prop_ro("polygon", [](const Object& self) { return to_pairs(self.polygon); })
      .def_prop_ro("classes", copy_of(&Object::classes))
      .def_prop_ro("embedding", [](const Object& self) { return embedding_array(self.embedding); })
      .def("__repr__", [](const Object& self) {
        return std::format(
            "Object(id={}, label={}, score={:.4f}, box=[{:.1f}, {:.1f}, {:.1f}, {:.1f}])", self.id,
            repr_of(self.label), self.score, self.box.x1, self.box.y1, self.box.x2, self.box.y2);
      });
}

void bind_entries(nb::module_& module) {
  bind_labelled<ClassScore>(module, "ClassScore")
      .def(
          "__init__",
          [](ClassScore* self, int id, float score, std::string label) {
            new (self) ClassScore{id, std::move(label), score};
          },
          "id"_a, "score"_a, nb::kw_only(), "label"_a = "")
      .def_ro("score", &ClassScore::score)
      .def("__repr__", [](const ClassScore& self) {
        return std::format("ClassScore(id={}, label={}, score={:.4f})", self.id,
                           repr_of(self.label), self.score);
      });
  bind_labelled<Segment>(module, "Segment")
      .def_ro("mask", &Segment::mask)
      .def("__repr__", [](const Segment& self) {
        return std::format("Segment(id={}, label={}, area={})", self.id, repr_of(self.label),
                           self.mask.area());
      });
  nb::class_<TextLine>(module, "TextLine")
      .def(
          "__init__",
          [](TextLine* self, std::string text, float score, const Pairs& polygon) {
            new (self) TextLine{std::move(text), score, to_points(polygon)};
          },
          "text"_a, "score"_a, "polygon"_a)
      .def_prop_ro("text", [](const TextLine& self) { return to_str(self.text); })
      .def_ro("score", &TextLine::score)
      .def_prop_ro("polygon", [](const TextLine& self) { return to_pairs(self.polygon); })
      .def("__repr__", [](const TextLine& self) {
        return std::format("TextLine(text={}, score={:.4f})", repr_of(self.text), self.score);
      });
}

/// What a postprocessor returns.
void init_result(HeldResult* self, MaybeList<ClassScore> classes, MaybeList<Object> objects,
                 nb::handle mask, nb::handle map, nb::handle embedding, MaybeList<TextLine> lines) {
  // In the order of Task.
  const std::array given = {classes.has_value(), objects.has_value(),  !mask.is_none(),
                            !map.is_none(),      !embedding.is_none(), lines.has_value()};
  if (std::ranges::count(given, true) != 1)
    throw Error(ErrorCode::invalid_argument,
                "a Result takes one of classes, objects, mask, map, embedding and lines");
  Result result;
  result.task = static_cast<Task>(std::ranges::find(given, true) - given.begin());
  if (classes) result.classes = *std::move(classes);
  if (objects) result.objects = *std::move(objects);
  if (lines) result.lines = *std::move(lines);
  if (!mask.is_none()) result.mask = to_tensor(mask).cast(DType::int32).clone();
  if (!map.is_none()) result.map = to_tensor(map).cast(DType::float32).clone();
  if (!embedding.is_none()) {
    const Tensor values = to_tensor(embedding).cast(DType::float32).contiguous();
    std::ranges::copy(values.values<const float>(), std::back_inserter(result.embedding));
  }
  new (self) HeldResult{std::move(result)};
}

nb::object source_of(const HeldResult& result) {
  if (result.source.empty()) return nb::none();
  return nb::steal(
      PyUnicode_DecodeFSDefaultAndSize(result.source.data(), std::ssize(result.source)));
}

std::string json_of(const HeldResult& result) {
  const nb::gil_scoped_release unlocked;
  return result.to_json();
}

/// Without the masks and numbers, which may run to megabytes.
std::string summary(const HeldResult& result) {
  const nb::object self = nb::find(result);
  constexpr std::array kFields = {"classes", "objects", "segments", "map", "embedding", "lines"};
  const char* field =
      result.error ? "error"
                   : (result.task ? kFields.at(static_cast<size_t>(*result.task)) : "outputs");
  return std::format("Result(source={}, width={}, height={}, {}={})",
                     nb::repr(source_of(result)).c_str(), result.width, result.height, field,
                     nb::repr(self.attr(field)).c_str());
}

}  // namespace

nb::dict to_dict(const std::map<std::string, Tensor, std::less<>>& tensors) {
  nb::dict named;
  for (const auto& [name, tensor] : tensors) named[to_str(name)] = tensor;
  return named;
}

nb::class_<HeldResult> bind_result(nb::module_& module) {
  bind_mask(module);
  bind_entries(module);
  bind_object(module);
  const auto none = nb::none();
  return nb::class_<HeldResult>(module, "Result", "A model's answer for one picture.")
      .def("__init__", init_result, nb::kw_only(), "classes"_a.none() = none,
           "objects"_a.none() = none, "mask"_a.none() = none, "map"_a.none() = none,
           "embedding"_a.none() = none, "lines"_a.none() = none)
      .def_prop_ro("source", source_of)
      .def_prop_ro("width", copy_of(&Result::width))
      .def_prop_ro("height", copy_of(&Result::height))
      .def_prop_ro("task",
                   [](const HeldResult& self) {
                     return self.task ? std::optional(to_string(*self.task)) : std::nullopt;
                   })
      .def_prop_ro("classes", copy_of(&Result::classes), "Best first.")
      .def_prop_ro("objects", copy_of(&Result::objects), "Best first.")
      .def_prop_ro("segments", copy_of(&Result::segments))
      .def_prop_ro("mask", copy_of(&Result::mask), "The class id of each pixel.")
      .def_prop_ro("map", copy_of(&Result::map))
      .def_prop_ro("embedding",
                   [](const HeldResult& self) { return embedding_array(self.embedding); })
      .def_prop_ro("lines", copy_of(&Result::lines), "In reading order.")
      .def_prop_ro("outputs", [](const HeldResult& self) { return to_dict(self.outputs); })
      .def_prop_ro("mapping", copy_of(&Result::mapping))
      .def_prop_ro(
          "timing",
          [](const HeldResult& self) {
            nb::dict seconds;
            for (const auto& [name, time] : {std::pair("queue", self.timing.queue),
                                             {"preprocess", self.timing.preprocess},
                                             {"network", self.timing.network},
                                             {"postprocess", self.timing.postprocess}})
              seconds[name] = std::chrono::duration<double>(time).count();
            return seconds;
          },
          "Seconds in each stage.")
      .def_prop_ro(
          "error",
          [](const HeldResult& self) { return self.error ? to_python(*self.error) : nb::none(); })
      .def_prop_ro("_picture",
                   [](const HeldResult& self) {
                     const auto picture = self.picture.lock();
                     return picture ? std::optional(*picture) : std::nullopt;
                   })
      .def("to_json", json_of)
      .def(
          "to_dict",
          [](const HeldResult& self) {
            return nb::module_::import_("json").attr("loads")(json_of(self));
          },
          "What `inferry run --json` prints.")
      .def("__repr__", summary);
}

}  // namespace inferry::python
