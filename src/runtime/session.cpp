#include "inferry/session.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "runtime/converters.hpp"
#include "runtime/loading.hpp"

namespace inferry {
namespace {

size_t index_of(std::string_view name, const std::vector<TensorInfo>& all, std::string_view what) {
  const auto found = std::ranges::find(all, name, &TensorInfo::name);
  if (found != all.end()) return static_cast<size_t>(found - all.begin());
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const TensorInfo& info : all) names.emplace_back(info.name);
  throw Error(ErrorCode::invalid_argument, unknown_word(what, name, names));
}

/// Runs `work`, and names the tensor in what it throws.
template <class Work>
auto about_tensor(std::string_view what, std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw current_error(std::format("{} '{}'", what, name));
  }
}

[[noreturn]] void fail_missing(const TensorInfo& input) {
  fail(ErrorCode::invalid_argument, "input '{}' is missing: expected {}", input.name,
       type_string(input));
}

bool overlaps(const Tensor& first, const Tensor& second) {
  const auto start = [](const Tensor& tensor) {
    return reinterpret_cast<intptr_t>(tensor.address());
  };
  return start(first) < start(second) + second.nbytes() &&
         start(second) < start(first) + first.nbytes();
}

/// The view of the caller's buffer that the engine can write, if the output's shape can be
/// foreseen.
std::optional<Tensor> direct_view(const Tensor& buffer, const TensorInfo& output,
                                  std::span<const Tensor> inputs, Device device) {
  if (output.dtype != buffer.dtype() || buffer.dtype() == DType::bytes || !output.shape ||
      !buffer.is_contiguous() || buffer.device() != device ||
      std::ranges::any_of(inputs, [&](const Tensor& input) { return overlaps(input, buffer); })) {
    return std::nullopt;
  }
  if (std::ranges::equal(*output.shape, buffer.shape(), &Dimension::accepts)) return buffer;
  Shape shape;
  for (const Dimension& dimension : *output.shape) shape.push_back(dimension.size);
  if (std::ranges::count(shape, Dimension::kDynamic) > 0) return std::nullopt;
  return buffer_view(buffer, shape);
}

}  // namespace

struct Session::State {
  LoadedNetwork loaded;
  Device device;

  const std::vector<TensorInfo>& inputs() const { return loaded.network->inputs; }
  const std::vector<TensorInfo>& outputs() const { return loaded.network->outputs; }
  Device network_device() const { return loaded.network->on_device ? device : Device(); }
  const std::string& output_name(const std::vector<Output>& results, size_t i) const {
    return outputs().empty() ? results[i].name : outputs()[i].name;
  }

  Tensor admit(const Tensor& given, const TensorInfo& input) const {
    return about_tensor("input", input.name, [&] {
      if (!given.device().is_cpu() && given.device() != device) {
        fail(ErrorCode::invalid_argument, "expected a tensor on {}, got one on {}",
             to_string(device), to_string(given.device()));
      }
      return to_engine_tensor(given, input);
    });
  }

  void run_network(std::span<const Tensor> given, std::vector<Output>& results) const {
    try {
      loaded.network->run(given, results);
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw current_error(loaded.engine_name);
    } catch (const std::exception& error) {
      fail(ErrorCode::engine_failure, "engine {} failed: {}", loaded.engine_name,
           trimmed(error.what()));
    }
  }

  Tensor take(Output& result) const {
    if (!result.tensor)
      fail(ErrorCode::engine_failure, "engine {} left an output unset", loaded.engine_name);
    return std::move(*result.tensor);
  }

  TensorMap run_named(std::span<const Tensor> given, const TensorMap& buffers) const {
    std::vector<Output> results(outputs().size());
    bool is_direct = false;
    for (const auto& [name, buffer] : buffers) {
      if (buffer.read_only())
        fail(ErrorCode::invalid_argument, "output '{}': the buffer is read-only", name);
      if (outputs().empty()) continue;
      const size_t i = index_of(name, outputs(), "output");
      results[i].tensor = about_tensor("output", name, [&] {
        return direct_view(buffer, outputs()[i], given, network_device());
      });
      is_direct |= results[i].tensor.has_value();
    }
    try {
      run_network(given, results);
    } catch (const Error&) {
      // A dynamic dimension may have come out differently from the buffer's.
      if (!is_direct) throw;
      results.assign(outputs().size(), {});
      run_network(given, results);
    }
    TensorMap named;
    for (size_t i = 0; i < results.size(); ++i)
      named.emplace(output_name(results, i), take(results[i]));
    for (const auto& [name, buffer] : buffers) {
      Tensor& output = find_output(named, name);
      output = about_tensor("output", name, [&] { return into_buffer(output, buffer); });
    }
    return named;
  }

  static Tensor& find_output(TensorMap& named, const std::string& name) {
    if (const auto found = named.find(name); found != named.end()) return found->second;
    std::vector<std::string_view> names;
    for (const auto& [known, tensor] : named) names.emplace_back(known);
    throw Error(ErrorCode::invalid_argument, unknown_word("output", name, names));
  }
};

Session::Session(const std::filesystem::path& model, const SessionOptions& options)
    : Session(ModelSource{.path = model}, options) {}

Session::Session(const ModelSource& model, const SessionOptions& options)
    : state_(std::make_shared<State>(load_network(model, options), options.device)) {}

const std::vector<TensorInfo>& Session::inputs() const { return state_->inputs(); }
const std::vector<TensorInfo>& Session::outputs() const { return state_->outputs(); }
const std::string& Session::engine() const { return state_->loaded.engine_name; }
const std::string& Session::engine_reason() const { return state_->loaded.reason; }
Device Session::device() const { return state_->network_device(); }
const ModelSource& Session::source() const { return state_->loaded.source; }

TensorMap Session::run(const TensorMap& inputs, const TensorMap& buffers) const {
  for (const auto& [name, tensor] : inputs) index_of(name, state_->inputs(), "input");
  std::vector<Tensor> given;
  given.reserve(state_->inputs().size());
  for (const TensorInfo& input : state_->inputs()) {
    const auto found = inputs.find(input.name);
    if (found == inputs.end()) fail_missing(input);
    given.push_back(state_->admit(found->second, input));
  }
  return state_->run_named(given, buffers);
}

TensorMap Session::run_with(std::span<const Binding> inputs, std::span<const Binding> outputs,
                            Stream stream) const {
  TensorMap converted;
  follow_stream(state_->device, stream);
  for (const Binding& binding : inputs) {
    std::vector<TensorInfo> wanted = {
        state_->inputs()[index_of(binding.name, state_->inputs(), "input")]};
    for (const std::string& name : binding.also)
      wanted.push_back(state_->inputs()[index_of(name, state_->inputs(), "input")]);
    const auto made = about_tensor("input", binding.name, [&] {
      return find_converter(binding.converter)->to_engine(binding.tensors, wanted, stream);
    });
    if (made.size() != wanted.size()) {
      fail(ErrorCode::invalid_argument, "converter {} made {} tensors for {} inputs",
           binding.converter, made.size(), wanted.size());
    }
    for (size_t i = 0; i < made.size(); ++i) {
      if (!converted.emplace(wanted[i].name, made[i]).second)
        fail(ErrorCode::invalid_argument, "input '{}' is given twice", wanted[i].name);
    }
  }
  TensorMap buffers;
  for (const Binding& binding : outputs) {
    if (binding.converter == "default" && binding.tensors.size() == 1)
      buffers.emplace(binding.name, binding.tensors[0]);
  }
  // The converters' own work is on the caller's stream.
  follow_stream(state_->device, stream);
  TensorMap results = run(converted, buffers);
  for (auto& [name, output] : results) output = output.for_stream(stream);
  for (const Binding& binding : outputs) {
    Tensor& output = State::find_output(results, binding.name);
    if (binding.converter == "default" && binding.tensors.size() == 1) continue;
    output = about_tensor("output", binding.name, [&] {
      return find_converter(binding.converter)->from_engine(output, binding.tensors, stream);
    });
  }
  return results;
}

std::vector<Tensor> Session::run_in_order(std::span<const Tensor> inputs) const {
  const auto& wanted = state_->inputs();
  if (inputs.size() < wanted.size()) fail_missing(wanted[inputs.size()]);
  if (inputs.size() > wanted.size())
    fail(ErrorCode::invalid_argument, "expected {} inputs, got {}", wanted.size(), inputs.size());
  std::vector<Tensor> tensors;
  tensors.reserve(std::max(wanted.size(), outputs().size()));
  for (size_t i = 0; i < wanted.size(); ++i) tensors.push_back(state_->admit(inputs[i], wanted[i]));
  std::vector<Output> results(outputs().size());
  state_->run_network(tensors, results);
  tensors.clear();
  for (Output& result : results) tensors.push_back(state_->take(result));
  return tensors;
}

}  // namespace inferry
