#include "serve/models/collators.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"

namespace inferry::serve {
namespace {

using Jobs = std::span<const Collator::Tensors>;
using Kind = Config::BatchInput::Kind;

/// Hands a request's tensors to the network as they are.
class Alone final : public Collator {
  bool fits(Jobs /*jobs*/) const override { return false; }
  Tensors join(Jobs jobs) const override { return jobs[0]; }
  std::vector<Tensors> split(const Tensors& outputs, Jobs /*jobs*/) const override {
    return {outputs};
  }
};

int64_t total_size(Jobs jobs, size_t input) {
  int64_t size = 0;
  for (const auto& job : jobs) size += job[input].size();
  return size;
}

/// All the rows, each as large as the largest.
Shape padded_shape(Jobs jobs, size_t input) {
  Shape shape(jobs[0][input].shape().size(), 0);
  for (const auto& job : jobs) {
    const Shape& own = job[input].shape();
    shape[0] += own[0];
    for (size_t axis = 1; axis < shape.size(); ++axis)
      shape[axis] = std::max(shape[axis], own[axis]);
  }
  return shape;
}

Tensor padded(Jobs jobs, size_t input) {
  Tensor batch = Tensor::zeros(padded_shape(jobs, input), jobs[0][input].dtype());
  int64_t row = 0;
  for (const auto& job : jobs) {
    const Tensor& own = job[input];
    Tensor place = batch.slice(0, row, row + own.shape()[0]);
    for (int axis = 1; axis < own.rank(); ++axis) place = place.slice(axis, 0, own.shape()[axis]);
    place.copy_from(own);
    row += own.shape()[0];
  }
  return batch;
}

Tensor packed(Jobs jobs, size_t input) {
  Tensor values = Tensor::empty({total_size(jobs, input)}, jobs[0][input].dtype());
  int64_t start = 0;
  for (const auto& job : jobs) {
    const Tensor& own = job[input];
    values.slice(0, start, start + own.size()).reshape(own.shape()).copy_from(own);
    start += own.size();
  }
  return values;
}

/// Triton's batch inputs, which tell a network where each row of a packed input lies.
Tensor description(Jobs jobs, size_t input, Kind kind) {
  std::vector<int64_t> counts;
  std::vector<int64_t> shapes;
  for (const auto& job : jobs) {
    const Shape& shape = job[input].shape();
    counts.insert(counts.end(), shape[0], job[input].size() / shape[0]);
    for (int64_t row = 0; row < shape[0]; ++row)
      shapes.insert(shapes.end(), shape.begin() + 1, shape.end());
  }
  if (kind == Kind::longest_as_shape)
    return Tensor::zeros({std::ranges::max(counts)}, DType::uint8);
  if (kind == Kind::shapes) return Tensor::of(shapes, {std::ssize(counts), -1});
  if (kind == Kind::flat_shapes) return Tensor::of(shapes, {-1});
  if (kind == Kind::offsets) counts.insert(counts.begin(), 0);
  if (kind != Kind::counts) std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return Tensor::of(counts, {-1});
}

/// A ragged input goes end to end if the network takes it flat, and is otherwise padded with zeros.
class Ragged final : public Collator {
 public:
  Ragged(const Session& session, const Signature& signature, const Config& config) {
    const auto index_of = [&](const std::string& name) -> size_t {
      const auto found = std::ranges::find(signature.inputs, name, &Port::name);
      if (found == signature.inputs.end())
        fail(ErrorCode::invalid_config, "config.pbtxt: the source_input '{}' is no input", name);
      return found - signature.inputs.begin();
    };
    for (const TensorInfo& info : session.inputs()) {
      if (const auto made = config.batch_inputs.find(info.name);
          made != config.batch_inputs.end()) {
        inputs_.push_back({index_of(made->second.source), Way::described, made->second.kind,
                           info.dtype.value_or(DType::int64)});
        continue;
      }
      const size_t source = index_of(info.name);
      const bool is_flat = info.shape && info.shape->size() == 1;
      const Way ragged = is_flat ? Way::packed : Way::padded;
      inputs_.push_back({source, signature.inputs[source].is_ragged ? ragged : Way::stacked});
      if (inputs_.back().way == Way::padded) note_padded_axes(info, source);
    }
    for (const TensorInfo& info : session.outputs()) {
      const auto like = config.scattered.find(info.name);
      outputs_.push_back(like != config.scattered.end()
                             ? Part{.scattered_like = index_of(like->second)}
                             : Part{.crops = crops_of(info)});
    }
  }

  bool fits(Jobs jobs) const override {
    return std::ranges::all_of(inputs_, [&](const Feed& feed) {
      const Tensor& first = jobs.front()[feed.source];
      const Tensor& last = jobs.back()[feed.source];
      if (first.rank() != last.rank() || first.dtype() != last.dtype()) return false;
      if (feed.way == Way::stacked)
        return std::equal(first.shape().begin() + 1, first.shape().end(), last.shape().begin() + 1);
      if (feed.way != Way::padded) return true;
      const Shape shape = padded_shape(jobs, feed.source);
      return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) <=
             kMostPadding * static_cast<double>(total_size(jobs, feed.source));
    });
  }

  Tensors join(Jobs jobs) const override {
    Tensors batch;
    for (const Feed& feed : inputs_) {
      if (feed.way == Way::described) {
        batch.push_back(description(jobs, feed.source, feed.kind).cast(feed.dtype));
      } else {
        batch.push_back((feed.way == Way::packed ? packed : padded)(jobs, feed.source));
      }
    }
    return batch;
  }

  std::vector<Tensors> split(const Tensors& outputs, Jobs jobs) const override {
    std::vector<Tensors> parts(jobs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Part part = i < outputs_.size() ? outputs_[i] : Part();
      const Tensor whole = part.scattered_like ? outputs[i].contiguous().reshape({-1}) : outputs[i];
      const auto length = [&](const Tensors& job) {
        return part.scattered_like ? job[*part.scattered_like].size() : job[0].shape()[0];
      };
      const int64_t total =
          std::transform_reduce(jobs.begin(), jobs.end(), int64_t{0}, std::plus(), length);
      if (whole.rank() == 0 || whole.shape()[0] != total) {
        fail(ErrorCode::invalid_model,
             "an output of shape {} cannot be split among {} rows or values",
             to_string(outputs[i].shape()), total);
      }
      int64_t start = 0;
      for (size_t job = 0; job < jobs.size(); ++job) {
        Tensor own = whole.slice(0, start, start + length(jobs[job]));
        start += length(jobs[job]);
        if (part.scattered_like) own = own.reshape(jobs[job][*part.scattered_like].shape());
        for (const auto& [axis, from] : part.crops)
          own = own.slice(axis, 0, jobs[job][from.input].shape().at(from.axis));
        parts[job].push_back(own);
      }
    }
    return parts;
  }

 private:
  static constexpr double kMostPadding = 4;

  enum class Way { stacked, padded, packed, described };
  struct Feed {
    size_t source;  ///< Which of a job's tensors.
    Way way;
    Kind kind{};
    DType dtype{};
  };
  struct Axis {
    size_t input;
    size_t axis;
  };
  struct Part {
    std::optional<size_t> scattered_like{};
    std::map<int, Axis> crops{};
  };

  void note_padded_axes(const TensorInfo& input, size_t source) {
    is_padded_ = true;
    for (size_t axis = 1; input.shape && axis < input.shape->size(); ++axis) {
      const std::string& name = (*input.shape)[axis].name;
      if (!name.empty()) padded_axes_.emplace(name, Axis{source, axis});
    }
  }

  /// An output must not show a request how long its batch-mates were.
  std::map<int, Axis> crops_of(const TensorInfo& output) const {
    std::map<int, Axis> crops;
    if (!is_padded_) return crops;
    bool is_known = output.shape.has_value();
    for (int axis = 1; is_known && axis < std::ssize(*output.shape); ++axis) {
      const Dimension& dimension = (*output.shape)[axis];
      if (dimension.size != Dimension::kDynamic) continue;
      is_known = padded_axes_.contains(dimension.name);
      if (is_known) crops.emplace(axis, padded_axes_.at(dimension.name));
    }
    if (is_known) return crops;
    fail(ErrorCode::invalid_config,
         "padding cannot be cut from output '{}' ({}): each free dimension must be named like one "
         "of a ragged input",
         output.name, type_string(output));
  }

  std::vector<Feed> inputs_;
  std::vector<Part> outputs_;
  bool is_padded_ = false;
  std::map<std::string, Axis> padded_axes_;
};

}  // namespace

std::unique_ptr<Collator> make_collator(const Session& session, const Signature& signature,
                                        const Config& config) {
  const bool is_described = !config.batch_inputs.empty() || !config.scattered.empty();
  if (is_described && !signature.has_batch)
    fail(ErrorCode::invalid_config,
         "config.pbtxt: batch_input and batch_output need a max_batch_size");
  if (is_described || std::ranges::any_of(signature.inputs, &Port::is_ragged))
    return std::make_unique<Ragged>(session, signature, config);
  return signature.merges ? nullptr : std::make_unique<Alone>();
}

}  // namespace inferry::serve
