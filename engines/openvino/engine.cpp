#include <fstream>
#include <mutex>
#include <ranges>

#include "core/byte_reader.hpp"
#include "dtype_table.hpp"
#include "inferry/engine.hpp"
#include "openvino/api.hpp"
#include "openvino/fork_gate.hpp"
#include "openvino/pdmodel.hpp"
#include "openvino/signal_stack.hpp"

namespace inferry {
namespace {

constexpr DTypeTable<ov_element_type_e> kTypes{
    {BOOLEAN, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, STRING}};

ov_shape_t to_ov_shape(const Shape& shape) {
  return {std::ssize(shape), const_cast<int64_t*>(shape.data())};
}

class OpenvinoNetwork final : public Network {
 public:
  OpenvinoNetwork(const OpenvinoApi& api, Owned<ov_core_t> core, Owned<ov_compiled_model_t> model,
                  int streams)
      : ov_(api), core_(std::move(core)), model_(std::move(model)), has_streams_(streams > 1) {
    inputs =
        describe(ov_.ov_compiled_model_inputs_size, ov_.ov_compiled_model_input_by_index, "input_");
    outputs = describe(ov_.ov_compiled_model_outputs_size, ov_.ov_compiled_model_output_by_index,
                       "output_");
  }

  void run(std::span<const Tensor> given, std::vector<Output>& results) override {
    // A request that fails is dropped, not reused.
    Request taken = take_request();
    const Owned<ov_infer_request_t>& request = taken.handle;
    for (size_t i = 0; i < given.size(); ++i) {
      ov_.check(
          ov_.ov_infer_request_set_input_tensor_by_index(request.get(), i, share(given[i]).get()));
    }
    for (size_t i = 0; i < results.size(); ++i) bind_output(taken, i, results[i]);
    if (const ForkGate gate; has_streams_) {
      // Only OpenVINO's own threads are sure to get a stream each.
      ov_.check(ov_.ov_infer_request_start_async(request.get()));
      ov_.check(ov_.ov_infer_request_wait(request.get()));
    } else {
      ov_.check(ov_.ov_infer_request_infer(request.get()));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (!fixed_shape(outputs[i])) results[i].tensor = produced(request.get(), i, results[i]);
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(taken));
  }

 private:
  struct Request {
    Owned<ov_infer_request_t> handle;
    std::vector<std::shared_ptr<Tensor>> outputs;  // Those of ours that it is bound to.
  };

  static bool fixed_shape(const TensorInfo& info) {
    return info.shape &&
           std::ranges::count(*info.shape, Dimension::kDynamic, &Dimension::size) == 0;
  }
  static DType dtype(const TensorInfo& info) { return info.dtype.value_or(DType::float32); }

  template <class Count, class Port>
  std::vector<TensorInfo> describe(Count count_ports, Port port_at,
                                   const std::string& default_name) const {
    size_t count = 0;
    ov_.check(count_ports(model_.get(), &count));
    std::vector<TensorInfo> all(count);
    for (size_t i = 0; i < count; ++i) {
      const auto port = ov_.make(ov_.ov_output_const_port_free, port_at, model_.get(), i);
      char* name = nullptr;
      all[i].name = ov_.ov_port_get_any_name(port.get(), &name) == OK
                        ? name
                        : default_name + std::to_string(i);
      ov_.ov_free(name);
      ov_element_type_e type = DYNAMIC;
      ov_.check(ov_.ov_port_get_element_type(port.get(), &type));
      // The C API passes strings as C strings, which would cut them at a zero byte.
      if (type == STRING)
        throw Error(ErrorCode::unsupported,
                    "engine openvino does not take the string tensor '" + all[i].name + "'");
      all[i].dtype = kTypes.to_dtype(type, all[i].name);
      all[i].shape = port_shape(port.get());
    }
    return all;
  }

  std::optional<std::vector<Dimension>> port_shape(const ov_output_const_port_t* port) const {
    ov_partial_shape_t shape{};
    ov_.check(ov_.ov_port_get_partial_shape(port, &shape));
    const Owned<ov_partial_shape_t> owned(&shape, ov_.ov_partial_shape_free);
    if (shape.rank.min != shape.rank.max || shape.rank.min < 0) return std::nullopt;
    std::vector<Dimension> dimensions;
    for (const ov_dimension_t& size : std::span(shape.dims, shape.rank.min)) {
      dimensions.push_back({size.min == size.max ? size.min : Dimension::kDynamic});
    }
    return dimensions;
  }

  Request take_request() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      const ForkGate gate;
      return {ov_.make(ov_.ov_infer_request_free, ov_.ov_compiled_model_create_infer_request,
                       model_.get()),
              std::vector<std::shared_ptr<Tensor>>(outputs.size())};
    }
    Request request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }

  Owned<ov_tensor_t> share(const Tensor& tensor) const {
    const ov_element_type_e type = kTypes.from(tensor.dtype());
    if (tensor.size() == 0)
      return ov_.make(ov_.ov_tensor_free, ov_.ov_tensor_create, type, to_ov_shape(tensor.shape()));
    return ov_.make(ov_.ov_tensor_free, ov_.ov_tensor_create_from_host_ptr, type,
                    to_ov_shape(tensor.shape()), tensor.address());
  }

  /// A request would write over its last outputs, so it gets new memory unless nobody holds those.
  void bind_output(Request& request, size_t index, Output& result) const {
    const auto bind = [&](const Owned<ov_tensor_t>& tensor) {
      ov_.check(ov_.ov_infer_request_set_output_tensor_by_index(request.handle.get(), index,
                                                                tensor.get()));
    };
    const TensorInfo& output = outputs[index];
    std::shared_ptr<Tensor>& own = request.outputs[index];
    if (result.tensor) {
      bind(share(*result.tensor));
      own.reset();
    } else if (fixed_shape(output)) {
      // Copying the pointer orders this after what the last holder did with the memory.
      if (std::shared_ptr(own).use_count() != 2) {
        own = std::make_shared<Tensor>(Tensor::empty(smallest_shape(output), dtype(output)));
        bind(share(*own));
      }
      result.tensor = Tensor::borrow(own->address(), own->shape(), own->dtype(), {.owner = own});
    } else {
      bind(ov_.make(ov_.ov_tensor_free, ov_.ov_tensor_create, kTypes.from(dtype(output)),
                    to_ov_shape(smallest_shape(output))));
    }
  }

  static Shape smallest_shape(const TensorInfo& info) {
    if (!info.shape) return {0};
    Shape shape;
    for (const Dimension& dimension : *info.shape)
      shape.push_back(std::max<int64_t>(dimension.size, 0));
    return shape;
  }

  /// An output whose shape only the run could tell.
  Tensor produced(ov_infer_request_t* request, size_t index, const Output& result) const {
    std::shared_ptr<ov_tensor_t> tensor = ov_.make(
        ov_.ov_tensor_free, ov_.ov_infer_request_get_output_tensor_by_index, request, index);
    ov_shape_t dimensions{};
    ov_.check(ov_.ov_tensor_get_shape(tensor.get(), &dimensions));
    Shape shape(dimensions.dims, dimensions.dims + dimensions.rank);
    ov_.ov_shape_free(&dimensions);
    if (result.tensor && result.tensor->shape() == shape) return *result.tensor;
    void* data = nullptr;
    ov_.check(ov_.ov_tensor_data(tensor.get(), &data));
    return Tensor::borrow(data, std::move(shape), dtype(outputs[index]),
                          {.owner = std::move(tensor)});
  }

  const OpenvinoApi& ov_;
  Owned<ov_core_t> core_;
  Owned<ov_compiled_model_t> model_;
  bool has_streams_;
  std::mutex mutex_;
  std::vector<Request> idle_;
};

EngineOptions properties(const LoadOptions& options) {
  EngineOptions all = options.options;
  all.erase("custom_op_libraries");
  // These apply only where the user has not set the key.
  all.insert({{"INFERENCE_PRECISION_HINT", "f32"},
              {"DYNAMIC_QUANTIZATION_GROUP_SIZE", "0"},
              {"INFERENCE_NUM_THREADS", std::to_string(options.threads)},
              {"NUM_STREAMS", std::to_string(options.streams)},
              {"ENABLE_CPU_PINNING", "NO"},
              // The kernels that it keeps for shapes that it has seen: enough for lines of text.
              {"CPU_RUNTIME_CACHE_CAPACITY", "4096"}});
  return all;
}

class OpenvinoEngine final : public Engine {
 public:
  explicit OpenvinoEngine(std::string library)
      : library_(library.empty() ? "libopenvino_c.so" : std::move(library)) {}

  std::vector<std::string> formats() const override { return {"onnx", "xml", "pdmodel"}; }

  void check_available() override {
    const std::scoped_lock lock(mutex_);
    if (!api_) api_ = std::make_unique<OpenvinoApi>(library_);
  }

  std::unique_ptr<Network> load(const ModelSource& source, const LoadOptions& options) override {
    if (!options.device.is_cpu())
      throw Error(ErrorCode::engine_unavailable,
                  "engine openvino runs on the CPU, not on " + to_string(options.device));
    const OpenvinoApi& ov = *api_;
    const ForkGate gate;
    const KeptSignalStack signal_stack;
    // A core of its own keeps one model's custom operators from another's.
    auto core = ov.make(ov.ov_core_free, ov.ov_core_create);
    if (const auto found = options.options.find("custom_op_libraries");
        found != options.options.end()) {
      for (const auto path : std::views::split(found->second, ':')) {
        ov.check(
            ov.ov_core_add_extension(core.get(), std::string(path.begin(), path.end()).c_str()));
      }
    }
    const auto model = read(core.get(), source);

    const EngineOptions settings = properties(options);
    std::vector<ov_property_t> pairs;
    for (const auto& [key, value] : settings) pairs.push_back({key.c_str(), value.c_str()});
    auto compiled = ov.make(ov.ov_compiled_model_free, ov.ov_core_compile_model_props, core.get(),
                            model.get(), "CPU", pairs.size(), pairs.data());
    return std::make_unique<OpenvinoNetwork>(ov, std::move(core), std::move(compiled),
                                             options.streams);
  }

 private:
  static std::vector<uint8_t> contents(const std::filesystem::path& file) {
    std::vector<uint8_t> bytes(std::filesystem::file_size(file));
    if (!std::ifstream(file, std::ios::binary)
             .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
      throw std::runtime_error("cannot read " + file.string());
    }
    return bytes;
  }

  Owned<ov_model_t> read_pdmodel(ov_core_t* core, const ModelSource& source) const {
    if (source.path.empty())
      return read_memory(core, with_any_picture_size(source.bytes), source.weights);
    const auto weights = std::filesystem::path(source.path).replace_extension(".pdiparams");
    return read_memory(core, with_any_picture_size(contents(source.path)), contents(weights));
  }

  Owned<ov_model_t> read_memory(ov_core_t* core, std::string_view model,
                                std::span<const uint8_t> weights) const {
    const OpenvinoApi& ov = *api_;
    Owned<ov_tensor_t> copy(nullptr, ov.ov_tensor_free);
    if (!weights.empty()) {
      // The model may keep this tensor, so it gets a copy that it can own.
      copy =
          ov.make(ov.ov_tensor_free, ov.ov_tensor_create, U8, to_ov_shape({std::ssize(weights)}));
      void* data = nullptr;
      ov.check(ov.ov_tensor_data(copy.get(), &data));
      std::ranges::copy(weights, static_cast<uint8_t*>(data));
    }
    return ov.make(ov.ov_model_free, ov.ov_core_read_model_from_memory_buffer, core, model.data(),
                   model.size(), copy.get());
  }

  Owned<ov_model_t> read(ov_core_t* core, const ModelSource& source) const {
    if (source.format == "pdmodel") return read_pdmodel(core, source);
    if (source.path.empty()) return read_memory(core, as_text(source.bytes), source.weights);
    return api_->make(api_->ov_model_free, api_->ov_core_read_model, core, source.path.c_str(),
                      nullptr);
  }

  std::string library_;
  std::mutex mutex_;
  std::unique_ptr<OpenvinoApi> api_;
};

}  // namespace
}  // namespace inferry

int inferry_engine_interface_version() { return inferry::kEngineInterfaceVersion; }

inferry::Engine* inferry_create_engine(const char* library) {
  return new inferry::OpenvinoEngine(library);
}
