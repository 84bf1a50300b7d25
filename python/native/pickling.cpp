// A value's state is made of Python's own tuples, numbers and bytes.

#include "pickling.hpp"

#include <cstring>
#include <ranges>

#include "inferry/engine.hpp"
#include "inferry/model.hpp"
#include "inferry/system.hpp"
#include "result.hpp"

namespace inferry::python {
namespace {

auto fields(Mask& it) { return std::tie(it.size, it.runs); }
auto fields(ClassScore& it) { return std::tie(it.id, it.label, it.score); }
auto fields(Object& it) {
  return std::tie(it.id, it.label, it.score, it.box, it.mask, it.keypoints, it.polygon, it.classes,
                  it.embedding);
}
auto fields(Segment& it) { return std::tie(it.id, it.label, it.mask); }
auto fields(TextLine& it) { return std::tie(it.text, it.score, it.polygon); }
auto fields(Result& it) {
  return std::tie(it.source, it.width, it.height, it.classes, it.error, it.task, it.objects,
                  it.segments, it.mask, it.map, it.embedding, it.lines, it.outputs, it.mapping,
                  it.timing);
}
auto fields(Filters& it) {
  return std::tie(it.top_k, it.score, it.iou, it.classes, it.max_objects);
}
auto fields(Batch& it) { return std::tie(it.pixels, it.layout, it.mappings); }
auto fields(Dimension& it) { return std::tie(it.size, it.name); }
auto fields(TensorInfo& it) { return std::tie(it.name, it.dtype, it.shape); }
auto fields(Picture::Pixels& it) { return std::tie(it.strips, it.format, it.exif_orientation); }
auto fields(Picture::Planes& it) { return std::tie(it.y, it.u, it.v); }

template <class T>
concept Record = requires(T& value) { fields(value); };
template <class T>
concept Optional = requires(T& value) { value.has_value(); };
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !Optional<T> && !Record<T>;

[[noreturn]] void fail_to_restore() {
  throw Error(ErrorCode::invalid_argument, "the pickle is from another version of Inferry");
}

void copy_bytes(nb::handle state, void* target, size_t size) {
  const auto bytes = nb::cast<nb::bytes>(state);
  if (bytes.size() != size) fail_to_restore();
  if (size > 0) std::memcpy(target, bytes.data(), size);
}

template <class T>
nb::object pack(const T& value);
template <class T>
T unpack(nb::handle state);

template <class... Items>
nb::object pack_all(const Items&... items) {
  return nb::make_tuple(pack(items)...);
}

template <>
nb::object pack(const Error& value) {
  return pack_all(value.code(), std::string(value.what()));
}

template <>
Error unpack(nb::handle state) {
  return {unpack<ErrorCode>(state[0]), unpack<std::string>(state[1])};
}

template <>
nb::object pack(const Tensor& value) {
  if (!value.device().is_cpu())
    throw Error(ErrorCode::unsupported, "only a tensor on the CPU can be pickled");
  const Tensor dense = value.contiguous();
  return nb::make_tuple(
      pack(dense.shape()), pack(dense.dtype()),
      dense.dtype() == DType::bytes
          ? pack(dense.values<const std::string>())
          : nb::object(nb::bytes(dense.address(), static_cast<size_t>(dense.nbytes()))));
}

template <>
Tensor unpack(nb::handle state) {
  const auto shape = unpack<Shape>(state[0]);
  const auto dtype = unpack<DType>(state[1]);
  if (dtype == DType::bytes) return Tensor::of(unpack<std::vector<std::string>>(state[2]), shape);
  Tensor tensor = Tensor::empty(shape, dtype);
  copy_bytes(state[2], tensor.address(), static_cast<size_t>(tensor.nbytes()));
  return tensor;
}

/// Python makes only these two kinds.
template <>
nb::object pack(const Picture& value) {
  if (const auto* planes = std::get_if<Picture::Planes>(&value.content()))
    return pack_all(true, *planes);
  return pack_all(false, std::get<Picture::Pixels>(value.content()));
}

template <>
Picture unpack(nb::handle state) {
  if (unpack<bool>(state[0])) return Picture(Picture::Content(unpack<Picture::Planes>(state[1])));
  return Picture(Picture::Content(unpack<Picture::Pixels>(state[1])));
}

/// Only a picture that is a file can be found again, for drawing.
template <>
HeldResult unpack(nb::handle state) {
  HeldResult held{unpack<Result>(state)};
  if (!held.source.empty()) held.picture = held.kept = std::make_shared<Picture>(held.source);
  return held;
}

template <class T>
nb::object pack(const T& value) {
  if constexpr (Record<T>) {
    return std::apply([](const auto&... members) { return pack_all(members...); },
                      fields(const_cast<T&>(value)));
  } else if constexpr (Optional<T>) {
    return value ? pack(*value) : nb::none();
  } else if constexpr (!std::ranges::range<T>) {
    static_assert(Plain<T>);
    return nb::bytes(&value, sizeof value);
  } else if constexpr (Plain<std::ranges::range_value_t<T>>) {
    return nb::bytes(value.data(), std::span(value).size_bytes());
  } else {
    nb::list items;
    for (const auto& item : value) {
      if constexpr (Map<T>) {
        items.append(pack_all(item.first, item.second));
      } else {
        items.append(pack(item));
      }
    }
    return items;
  }
}

template <class T>
T unpack(nb::handle state) {
  T value{};
  if constexpr (Record<T>) {
    std::apply(
        [&]<class... Members>(Members&... members) {
          if (nb::len(state) != sizeof...(members)) fail_to_restore();
          size_t index = 0;
          ((members = unpack<Members>(state[index++])), ...);
        },
        fields(value));
  } else if constexpr (Optional<T>) {
    if (!state.is_none()) value = unpack<typename T::value_type>(state);
  } else if constexpr (Plain<T>) {
    copy_bytes(state, &value, sizeof value);
  } else if constexpr (Map<T>) {
    for (const nb::handle item : state)
      value.emplace(unpack<typename T::key_type>(item[0]),
                    unpack<typename T::mapped_type>(item[1]));
  } else if constexpr (Plain<typename T::value_type>) {
    value.resize(nb::len(state) / sizeof(typename T::value_type));
    copy_bytes(state, value.data(), std::span(value).size_bytes());
  } else {
    for (const nb::handle item : state) value.push_back(unpack<typename T::value_type>(item));
  }
  return value;
}

template <class T>
void add_pickling() {
  nb::borrow<nb::class_<T>>(nb::type<T>())
      .def("__getstate__", pack<T>)
      .def("__setstate__", [](T* self, nb::handle state) { new (self) T(unpack<T>(state)); });
}

template <class... Types>
void add_pickling_to_all() {
  (add_pickling<Types>(), ...);
}

}  // namespace

void bind_pickling() {
  add_pickling_to_all<Tensor, TensorInfo, Picture, Limits, Mapping, MemoryStats, Mask, ClassScore,
                      Object, Segment, TextLine, HeldResult, Filters>();
}

nb::object state_of(const Batch& batch) { return pack(batch); }
Batch batch_from(nb::handle state) { return unpack<Batch>(state); }

}  // namespace inferry::python
