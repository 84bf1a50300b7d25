#include "serve/binding.hpp"

#include <set>

#include "core/words.hpp"
#include "serve/memory.hpp"
#include "serve/wire_tensors.hpp"

namespace inferry::serve {
namespace {

std::optional<size_t> index_of(std::string_view name, const std::vector<Port>& ports) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? std::nullopt : std::optional<size_t>(found - ports.begin());
}

[[noreturn]] void reject_name(std::string_view what, std::string_view name,
                              const std::vector<Port>& ports) {
  std::vector<std::string_view> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  reject("{}", unknown_word(what, name, names));
}

bool takes_pictures(const ServedModel& model) { return model.model || model.preprocess; }

size_t place_of(const Input& input, const ServedModel& model) {
  const auto& ports = model.signature.inputs;
  if (const auto index = index_of(input.name, ports)) return *index;
  // Clients of other servers call a picture "image", "image_bytes", "data" and more.
  const bool holds_files = !input.pictures.empty() || input.tensor.dtype() == DType::bytes;
  if (takes_pictures(model) && holds_files) return model.picture_input;
  if (input.name.empty() && ports.size() == 1) return 0;
  if (input.name.empty())
    reject("model '{}' has {} inputs, so each needs its name", model.name, ports.size());
  reject_name("input", input.name, ports);
}

Picture picture_in(std::string&& element, bool is_text) {
  auto file = is_text ? base64_decoded(element) : std::move(element);
  if (!file) {
    return Picture(Error(ErrorCode::invalid_picture,
                         "a picture in JSON is its file in base64; no URL or path is ever opened"));
  }
  const auto owner = std::make_shared<const std::string>(*std::move(file));
  return picture_of(*owner, owner);
}

/// A body that is one whole input, for which only the model can give the dtype and shape.
Tensor from_whole_body(const Tensor& body, const Port& port, bool has_batch) {
  const std::string_view raw(static_cast<const char*>(body.address()), body.size());
  if (port.dtype == DType::bytes)
    return Tensor::of<std::string>({std::string(raw)},
                                   Shape(port.shape ? port.shape->size() : 1, 1));
  Shape shape = port.shape.value_or(Shape{-1});
  if (std::ranges::count(shape, -1) > 1 && (has_batch || shape[0] == -1)) shape[0] = 1;
  const DType dtype = port.dtype.value_or(DType::uint8);
  const auto count = static_cast<int64_t>(raw.size() / item_size(dtype));
  return TensorMaker(body.size()).from_raw(raw, {count}, dtype).reshape(shape);
}

void decode_elements(const Tensor& texts) {
  for (std::string& element : texts.values<std::string>()) {
    auto bytes = base64_decoded(element);
    if (!bytes) reject("a b64 value is not base64");
    element = *std::move(bytes);
  }
}

Tensor with_dtype(const Tensor& numbers, const Port& port) {
  const DType dtype =
      port.dtype.value_or(numbers.dtype() == DType::float64 ? DType::float32 : numbers.dtype());
  if (dtype == DType::bytes) reject("expected strings, got numbers");
  Tensor typed = numbers.cast(dtype);
  const bool is_exact = dtype < DType::float16;
  if (is_exact && !std::ranges::equal(typed.cast(DType::float64).values<const double>(),
                                      numbers.cast(DType::float64).values<const double>())) {
    reject("not every value is one of {}", wire_name(dtype));
  }
  return typed;
}

void settle_tensor(Input& input, const Port& port, const ServedModel& model) {
  if (!model.takes_tensors) reject("this model has several networks, and takes only pictures");
  Tensor& tensor = input.tensor;
  if (input.is_raw) tensor = from_whole_body(tensor, port, model.signature.has_batch);
  if (input.is_base64) decode_elements(tensor);
  if (input.is_untyped) tensor = with_dtype(tensor, port);
  if (port.dtype && tensor.dtype() != port.dtype)
    reject("expected {}, got {}", wire_name(*port.dtype), wire_name(tensor.dtype()));
  if (!port.accepts(tensor.shape()))
    reject("expected shape {}, got {}", to_string(*port.shape), to_string(tensor.shape()));
  if (port.inner_shape) tensor = reshaped(tensor, *port.inner_shape, model.signature.has_batch);
}

void settle(Input& input, const Port& port, const ServedModel& model, const ServerLimits& limits) {
  const bool wants_bytes = model.takes_tensors && port.dtype == DType::bytes;
  if (input.tensor.dtype() == DType::bytes && !wants_bytes && takes_pictures(model)) {
    check_picture_count(input.tensor.size(), limits.pictures);
    for (std::string& element : input.tensor.values<std::string>())
      input.pictures.push_back(picture_in(std::move(element), input.is_text));
    if (input.pictures.empty()) reject("it holds no picture");
  }
  if (input.pictures.empty()) {
    settle_tensor(input, port, model);
  } else if (!takes_pictures(model)) {
    reject(
        "model '{}' takes only tensors, since no config says how to prepare pictures for it; "
        "`inferry init` drafts one",
        model.name);
  }
}

void check_pixels(const Bound& bound, const ServerLimits& limits) {
  check_picture_count(bound.pictures, limits.pictures);
  // The model refuses a lone picture by the same limit.
  if (bound.pictures < 2) return;
  int64_t pixels = 0;
  for (const Input& input : bound.inputs) {
    // A picture that is bad or too large on its own fails later, and alone.
    for (const Picture& picture : input.pictures)
      refusal_of([&] { pixels += count_pixels(picture, {.max_pixels = limits.pixels}); });
  }
  if (pixels > limits.pixels) {
    refuse(Status::too_large, "the pictures have {} pixels, past the limit of {} (--max-pixels)",
           pixels, limits.pixels);
  }
}

void check_rows(const Bound& bound, const ServedModel& model) {
  const auto rows = [](const Input& input) -> int64_t {
    if (!input.pictures.empty()) return std::ssize(input.pictures);
    // Empty rows cost nothing to send, so there could be any number of them.
    return input.tensor.rank() > 0 && input.tensor.size() > 0 ? input.tensor.shape()[0] : 0;
  };
  const auto [fewest, most] = std::ranges::minmax_element(bound.inputs, {}, rows);
  if (rows(*fewest) == 0 || rows(*fewest) != rows(*most))
    reject("every input must have the same number of rows, and none may be empty");
  if (model.config.max_batch && rows(*most) > *model.config.max_batch)
    reject("{} rows are more than the max_batch_size of {}", rows(*most), *model.config.max_batch);
}

void check_outputs(const Request& request, const std::vector<Port>& ports) {
  std::set<std::string_view> names;
  for (const Output& output : request.outputs) {
    if (!index_of(output.name, ports)) reject_name("output", output.name, ports);
    if (!names.insert(output.name).second) reject("output '{}' is asked for twice", output.name);
  }
}

bool asks_for_answers(const Request& request, const ServedModel& model) {
  if (request.outputs.empty() || !model.takes_tensors) return true;
  return request.outputs.size() == 1 && request.outputs[0].name == kResultOutput &&
         !index_of(kResultOutput, model.signature.outputs);
}

}  // namespace

Bound bind_request(Request& request, const ServedModel& model, const ServerLimits& limits) {
  const auto& ports = model.signature.inputs;
  Bound bound;
  std::vector<std::optional<Input>> placed(ports.size());
  for (Input& input : request.inputs) {
    const size_t index = place_of(input, model);
    if (placed[index]) reject("input '{}' is given twice", ports[index].name);
    if (input.tensor.dtype() == DType::bytes) bound.bytes += bytes_held(input.tensor);
    about_input(ports[index].name, [&] { settle(input, ports[index], model, limits); });
    if (input.tensor.dtype() != DType::bytes) bound.bytes += input.tensor.nbytes();
    bound.pictures += static_cast<int>(input.pictures.size());
    placed[index] = std::move(input);
  }
  bound.wants_answers = model.model && request.inputs.size() == 1 && bound.pictures > 0 &&
                        asks_for_answers(request, model);
  for (size_t i = 0; i < ports.size(); ++i) {
    if (placed[i]) bound.inputs.push_back(*std::move(placed[i]));
    if (!placed[i] && !bound.wants_answers) reject("input '{}' is missing", ports[i].name);
  }
  if (!bound.wants_answers || !model.takes_tensors) check_outputs(request, model.signature.outputs);
  if (!bound.wants_answers && model.signature.has_batch) check_rows(bound, model);
  check_pixels(bound, limits);
  return bound;
}

}  // namespace inferry::serve
