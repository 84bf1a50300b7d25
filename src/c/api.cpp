#include <mutex>

#include "c/options.hpp"
#include "core/fail.hpp"
#include "inferry/inferry.h"

using namespace inferry;  // C's names are global.

struct inferry_error {
  Error error;
};
struct inferry_model {
  Model model;
};
struct inferry_session {
  Session session;
};

struct inferry_result {
  explicit inferry_result(Result answer) : result(std::move(answer)) {
    if (result.error) error.emplace(*result.error);
    for (const ClassScore& one : result.classes)
      items.push_back({one.id, one.label.c_str(), one.score, {}});
    for (const Object& one : result.objects) {
      const auto [x1, y1, x2, y2] = one.box;
      items.push_back({one.id, one.label.c_str(), one.score, {x1, y1, x2, y2}});
    }
    for (const Segment& one : result.segments) items.push_back({one.id, one.label.c_str(), 0, {}});
    for (const TextLine& one : result.lines) {
      const auto [left, right] = std::ranges::minmax(one.polygon, {}, &Point::x);
      const auto [top, bottom] = std::ranges::minmax(one.polygon, {}, &Point::y);
      items.push_back({0, one.text.c_str(), one.score, {}});
      std::ranges::transform(std::array{left.x, top.y, right.x, bottom.y}, items.back().box,
                             [](double edge) { return static_cast<float>(edge); });
    }
    for (auto& [name, tensor] : result.outputs) add_view(name.c_str(), tensor);
    if (result.mask) add_view("mask", *result.mask);
    if (result.map) add_view("map", *result.map);
    if (!result.embedding.empty())
      add_view("embedding", embedding = Tensor::of(result.embedding, {-1}));
  }

  void add_view(const char* name, Tensor& tensor) {
    if (tensor.dtype() == DType::bytes)
      fail(ErrorCode::unsupported, "the C API has no tensors of strings, such as '{}'", name);
    tensor = tensor.contiguous();
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
    const char* dtype = to_string(tensor.dtype()).data();
    views.push_back(
        {name, tensor.address(), dtype, tensor.shape().size(), tensor.shape().data(), nullptr});
  }

  Result result;
  std::optional<inferry_error> error;
  Tensor embedding;
  std::vector<inferry_item> items;
  std::vector<inferry_tensor> views;
  mutable std::mutex json_mutex;
  mutable std::string json;  // Made when it is first asked for.
};

namespace {

/// Made ahead, for when there is no memory left to describe a failure.
inferry_error no_memory{Error(ErrorCode::out_of_memory, "out of memory")};

template <class Work>
inferry_error* guarded(const Work& work) noexcept {
  try {
    try {
      work();
      return nullptr;
    } catch (const std::exception&) {
      return new inferry_error{current_error()};
    } catch (...) {
      return new inferry_error{Error(ErrorCode::engine_failure, "an unknown exception")};
    }
  } catch (...) {
    return &no_memory;
  }
}

template <class T>
T* given(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "{} is NULL", what);
  return pointer;
}

template <class T>
std::span<T> given(T* first, size_t count, std::string_view what) {
  return {count == 0 ? first : given(first, what), count};
}

/// Fills `*output` with a new handle on what `make` returns.
template <class Handle, class Make>
inferry_error* create(Handle** output, const Make& make) noexcept {
  return guarded([&] {
    *given(output, "the output") = nullptr;
    *output = std::make_unique<Handle>(make()).release();
  });
}

Tensor to_tensor(const inferry_tensor& view) {
  const auto sizes = given(view.shape, view.rank, "a tensor's shape");
  const Shape shape(sizes.begin(), sizes.end());
  const DType dtype = parse_dtype(given(view.dtype, "a tensor's dtype"));
  if (dtype == DType::bytes) fail(ErrorCode::unsupported, "the C API has no tensors of strings");
  if (byte_size(shape, dtype) > 0) given(view.data, "a tensor's data");
  const Shape strides =
      view.strides == nullptr ? Shape() : Shape(view.strides, view.strides + view.rank);
  return Tensor::borrow(const_cast<void*>(view.data), shape, dtype,
                        {.strides = strides, .read_only = true});
}

Picture to_picture(const inferry_picture& picture) {
  try {
    const std::array<const void*, 3> forms = {picture.path, picture.bytes, picture.pixels};
    if (std::ranges::count(forms, nullptr) != 2)
      fail(ErrorCode::invalid_argument, "a picture needs just one of path, bytes and pixels");
    if (picture.path != nullptr) return picture.path;
    if (picture.bytes != nullptr)
      return Picture(
          Picture::Encoded{{static_cast<const uint8_t*>(picture.bytes), picture.byte_count}});
    return {to_tensor(*picture.pixels), picture.pixel_format == nullptr
                                            ? PixelFormat::automatic
                                            : parse_pixel_format(picture.pixel_format)};
  } catch (const Error& error) {
    return Picture(error);
  }
}

template <class T>
const T* element(const std::vector<T>& all, size_t index) {
  return index < all.size() ? &all[index] : nullptr;
}

}  // namespace

const char* inferry_version() { return INFERRY_VERSION; }

const char* inferry_error_code(const inferry_error* error) {
  return to_string(error->error.code()).data();
}
const char* inferry_error_message(const inferry_error* error) { return error->error.what(); }
void inferry_error_free(inferry_error* error) {
  if (error != &no_memory) delete error;
}

inferry_error* inferry_model_load(const char* name, const char* options, inferry_model** model) {
  return create(model,
                [&] { return load(given(name, "the name"), c::read_model_options(options)); });
}

inferry_error* inferry_model_predict(const inferry_model* model, const inferry_picture* pictures,
                                     size_t count, const char* filters, inferry_result** results) {
  return guarded([&] {
    std::ranges::fill(given(results, count, "results"), nullptr);
    std::vector<Picture> inputs;
    for (const inferry_picture& picture : given(pictures, count, "pictures"))
      inputs.push_back(to_picture(picture));
    std::vector<std::unique_ptr<inferry_result>> made;
    for (Result& result : given(model, "the model")->model(inputs, c::read_filters(filters)))
      made.push_back(std::make_unique<inferry_result>(std::move(result)));
    std::ranges::transform(made, results, [](auto& one) { return one.release(); });
  });
}

void inferry_model_free(inferry_model* model) { delete model; }

inferry_error* inferry_session_load(const char* path, const char* options,
                                    inferry_session** session) {
  return create(session, [&] {
    return Session(locate_model(given(path, "the path")), c::read_session_options(options));
  });
}

const char* inferry_session_input_name(const inferry_session* session, size_t index) {
  const TensorInfo* input = element(session->session.inputs(), index);
  return input == nullptr ? nullptr : input->name.c_str();
}

inferry_error* inferry_session_run(const inferry_session* session, const inferry_tensor* inputs,
                                   size_t count, inferry_result** outputs) {
  return create(outputs, [&] {
    TensorMap named;
    for (const inferry_tensor& input : given(inputs, count, "inputs")) {
      if (!named.emplace(given(input.name, "an input's name"), to_tensor(input)).second)
        fail(ErrorCode::invalid_argument, "input '{}' is given twice", input.name);
    }
    Result result;
    result.outputs = given(session, "the session")->session.run(named);
    return result;
  });
}

void inferry_session_free(inferry_session* session) { delete session; }

const inferry_error* inferry_result_error(const inferry_result* result) {
  return result->error ? &*result->error : nullptr;
}

const char* inferry_result_json(const inferry_result* result) {
  const char* json = nullptr;
  inferry_error_free(guarded([&] {
    const std::scoped_lock lock(result->json_mutex);
    if (result->json.empty()) result->json = result->result.to_json();
    json = result->json.c_str();
  }));
  return json;
}

const inferry_item* inferry_result_item(const inferry_result* result, size_t index) {
  return element(result->items, index);
}
const inferry_tensor* inferry_result_tensor(const inferry_result* result, size_t index) {
  return element(result->views, index);
}
void inferry_result_free(inferry_result* result) { delete result; }
