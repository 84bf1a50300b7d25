#include <mutex>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "runtime/converters.hpp"

namespace inferry {
namespace {

class DefaultConverter final : public Converter {
 public:
  std::vector<Tensor> to_engine(std::span<const Tensor> given, std::span<const TensorInfo> inputs,
                                Stream /*stream*/) const override {
    if (given.size() != 1 || inputs.size() != 1)
      fail(ErrorCode::invalid_argument, "the default converter takes one tensor for one input");
    return {to_engine_tensor(given[0], inputs[0])};
  }

  Tensor from_engine(const Tensor& output, std::span<const Tensor> given,
                     Stream /*stream*/) const override {
    if (given.size() > 1)
      fail(ErrorCode::invalid_argument, "the default converter takes at most one buffer");
    return given.empty() ? output : into_buffer(output, given[0]);
  }
};

struct Registry {
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Converter>, std::less<>> converters = {
      {"default", std::make_shared<DefaultConverter>()}, {"ragged", make_ragged_converter()}};
};

}  // namespace

Converter::~Converter() = default;

void register_converter(const std::string& name, std::shared_ptr<const Converter> converter) {
  if (name == "default" || name == "ragged")
    fail(ErrorCode::invalid_argument, "the converter name '{}' is taken", name);
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  registry.converters[name].swap(converter);
  if (!registry.converters[name]) registry.converters.erase(name);
}

std::shared_ptr<const Converter> find_converter(std::string_view name) {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  if (const auto found = registry.converters.find(name); found != registry.converters.end())
    return found->second;
  std::vector<std::string_view> names;
  names.reserve(registry.converters.size());
  for (const auto& [known, converter] : registry.converters) names.emplace_back(known);
  throw Error(ErrorCode::invalid_argument, unknown_word("converter", name, names));
}

}  // namespace inferry
