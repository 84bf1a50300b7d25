#include "serve/models/signature.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace inferry::serve {
namespace {

using Written = std::map<std::string, Config::Port>;

bool starts_free(const TensorInfo& info) {
  return !info.shape || (!info.shape->empty() && info.shape->front().size == Dimension::kDynamic);
}

void check_names(const Written& written, const std::vector<TensorInfo>& network,
                 std::string_view what) {
  std::vector<std::string_view> names(network.size());
  std::ranges::transform(network, names.begin(), &TensorInfo::name);
  for (const auto& [name, port] : written) {
    if (!names.empty() && std::ranges::count(names, name) == 0)
      fail(ErrorCode::invalid_config, "config.pbtxt: {}", unknown_word(what, name, names));
  }
}

Port port_of(const TensorInfo& info, const Written& written, bool has_batch) {
  Port port{.name = info.name, .dtype = info.dtype};
  if (info.shape) {
    port.shape.emplace(info.shape->size());
    std::ranges::transform(*info.shape, port.shape->begin(), &Dimension::size);
  }
  const auto entry = written.find(info.name);
  if (entry == written.end()) return port;
  const auto with_batch = [&](Shape dims) {
    if (has_batch) dims.insert(dims.begin(), Dimension::kDynamic);
    return dims;
  };
  const Config::Port& given = entry->second;
  if (!given.dims.empty()) port.shape = with_batch(given.dims);
  if (given.reshape) port.inner_shape = with_batch(*given.reshape);
  port.is_ragged = given.is_ragged;
  return port;
}

/// A config that no request could satisfy is a broken one.
void check_agreement(const Port& port, const TensorInfo& info) {
  const auto& shape = port.inner_shape ? port.inner_shape : port.shape;
  const auto agrees = [](const Dimension& dimension, int64_t size) {
    return size == Dimension::kDynamic || dimension.accepts(size);
  };
  if (port.is_ragged || !shape || !info.shape || std::ranges::equal(*info.shape, *shape, agrees))
    return;
  fail(ErrorCode::invalid_config, "config.pbtxt gives input '{}' the shape {}, but it is {}",
       port.name, to_string(*shape), type_string(info));
}

}  // namespace

bool Port::accepts(const Shape& given) const {
  return !shape || std::ranges::equal(*shape, given, [](int64_t size, int64_t other) {
    return size == Dimension::kDynamic || size == other;
  });
}

Signature::Signature(const Session& session, const Config& config, const ServerOptions& options,
                     bool has_rows) {
  check_names(config.inputs, session.inputs(), "input");
  check_names(config.outputs, session.outputs(), "output");
  const auto is_flagged = [&](const TensorInfo& info) {
    return std::ranges::count(options.ragged, info.name) > 0;
  };
  const auto is_free = [&](const TensorInfo& info) {
    return starts_free(info) || config.batch_inputs.contains(info.name);
  };
  const bool can_batch =
      !session.inputs().empty() && std::ranges::all_of(session.inputs(), is_free);
  if (config.max_batch > 1 && !can_batch) {
    fail(ErrorCode::invalid_config,
         "config.pbtxt has a max_batch_size of {}, but the network's first dimension is fixed",
         *config.max_batch);
  }
  const bool is_asked = has_rows || config.merges || options.batch_size > 1 ||
                        std::ranges::any_of(session.inputs(), is_flagged);
  has_batch = config.max_batch ? *config.max_batch > 0 : can_batch && is_asked;
  merges = has_batch && can_batch && (!config.max_batch || config.merges);

  for (const TensorInfo& info : session.inputs()) {
    if (config.batch_inputs.contains(info.name)) continue;
    Port& port = inputs.emplace_back(port_of(info, config.inputs, has_batch));
    check_agreement(port, info);
    port.is_ragged = has_batch && (port.is_ragged || is_flagged(info));
  }
  for (const TensorInfo& info : session.outputs())
    outputs.push_back(port_of(info, config.outputs, has_batch));
}

Tensor reshaped(const Tensor& tensor, Shape shape, bool has_batch) {
  if (has_batch && tensor.rank() > 0) shape.at(0) = tensor.shape()[0];
  return tensor.contiguous().reshape(shape);
}

}  // namespace inferry::serve
