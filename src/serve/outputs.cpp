#include "serve/outputs.hpp"

#include <cmath>
#include <numeric>

namespace inferry::serve {
namespace {

constexpr int64_t kMostClassesListed = 1 << 20;

/// Triton's classification: the highest values as they are, for each row or for the whole tensor.
Tensor top_classes(const Tensor& output, const Port& port, int wanted, bool has_batch) {
  if (output.dtype() == DType::bytes || output.size() == 0)
    reject("output '{}' has no numbers to classify by", port.name);
  const bool has_rows = output.rank() > 1 && (has_batch || (port.shape && (*port.shape)[0] != 1));
  const int64_t rows = has_rows ? output.shape()[0] : 1;
  const int64_t classes = output.size() / rows;
  const int64_t count = std::min<int64_t>(wanted, classes);
  if (rows * count > kMostClassesListed)
    refuse(Status::too_large, "a reply lists at most {} classes", kMostClassesListed);

  const Tensor numbers = output.cast(DType::float64).contiguous();
  Tensor texts = Tensor::empty(has_rows ? Shape{rows, count} : Shape{count}, DType::bytes);
  std::string* text = texts.data<std::string>();
  std::vector<size_t> ids(classes);
  for (int64_t row = 0; row < rows; ++row) {
    const double* scores = numbers.data<const double>() + row * classes;
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::partial_sort(ids, ids.begin() + count, {}, [&](size_t id) {
      return std::pair(std::isnan(scores[id]) ? HUGE_VAL : -scores[id], id);
    });
    for (const size_t id : std::span(ids).first(count)) {
      *text++ = id < port.labels.size() ? formatted("{:f}:{}:{}", scores[id], id, port.labels[id])
                                        : formatted("{:f}:{}", scores[id], id);
    }
  }
  return texts;
}

}  // namespace

void fill_outputs(std::vector<Output>& wanted, std::span<const Tensor> given,
                  const Signature& signature) {
  const auto& ports = signature.outputs;
  // Some engines learn their outputs only by running.
  if (wanted.empty() && ports.empty()) {
    for (const Tensor& tensor : given)
      wanted.push_back({.name = formatted("output_{}", wanted.size()), .tensor = tensor});
    return;
  }
  if (wanted.empty()) {
    for (const Port& port : ports) wanted.push_back({.name = port.name});
  }
  for (Output& output : wanted) {
    const auto port = std::ranges::find(ports, output.name, &Port::name);
    output.tensor = given[port - ports.begin()];
    if (port->inner_shape && port->shape)
      output.tensor = reshaped(output.tensor, *port->shape, signature.has_batch);
    if (output.classes > 0)
      output.tensor = top_classes(output.tensor, *port, output.classes, signature.has_batch);
  }
}

}  // namespace inferry::serve
