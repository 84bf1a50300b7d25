#include <algorithm>

#include "tasks/heads/class_map.hpp"
#include "tasks/heads/gpu_reductions.hpp"
#include "tasks/heads/kernels.hpp"
#include "tasks/heads/map_output.hpp"
#include "tasks/runs.hpp"

namespace inferry {
namespace {

constexpr int64_t kByteClasses = 256;

template <class Id>
void nearest_ids(const Tensor& map, const MapTaps& taps, Id* ids) {
  const size_t width = taps.x.first.size();
  const auto* from = map.data<const int32_t>();
  for (size_t y = 0; y < taps.y.first.size(); ++y, ids += width) {
    if (y > 0 && taps.y.first[y] == taps.y.first[y - 1]) {
      std::copy_n(ids - width, width, ids);
      continue;
    }
    const int32_t* row = from + taps.y.first[y] * map.shape()[2];
    std::ranges::transform(taps.x.first, ids, [&](int x) { return static_cast<Id>(row[x]); });
  }
}

class Segmenter final : public Head {
 public:
  explicit Segmenter(const HeadContext& context)
      : Segmenter(context, context.main_output({"logits"})) {}

  void decode(std::span<const Tensor> outputs, const Mapping& mapping, const Selection& selection,
              Result& result) const override {
    const Shape shape = {mapping.original.height, mapping.original.width};
    result.mask =
        gives_ids_ ? from_ids(outputs, mapping, shape) : from_scores(outputs, mapping, shape);
    add_segments(selection, result);
  }

  Reduction reduce(std::span<const Tensor> outputs, const Mapping& mapping,
                   const Selection& selection) const override {
    const Tensor& scores = output_.whole(outputs);
    const DType ids = output_.channels() <= kByteClasses ? DType::uint8 : DType::int32;
    if (output_.channels() == 1 || !can_reduce(scores) ||
        scores.nbytes() <= byte_size({mapping.original.area()}, ids)) {
      return Head::reduce(outputs, mapping, selection);
    }
    return {best_classes_on_gpu(output_.read(outputs, scores.dtype()), output_, mapping, ids),
            [this, &selection](std::span<const Tensor> on_host, Result& result) {
              if (*on_host[1].data<const int32_t>() != 0) fail_not_finite();
              result.mask = on_host[0];
              add_segments(selection, result);
            }};
  }

 private:
  void add_segments(const Selection& selection, Result& result) const {
    for (auto& [id, mask] : masks_by_id(*result.mask)) {
      if (selection.wants(id)) result.segments.push_back({id, labels[id], std::move(mask)});
    }
  }

  Segmenter(const HeadContext& context, size_t index)
      : output_(context, index), gives_ids_(context.outputs[index].dtype < DType::float16) {
    gives_ids_ = gives_ids_ && output_.channels() == 1;
    labels = gives_ids_ ? Labels(context.spec)
                        : Labels(context.spec, std::max<int64_t>(output_.channels(), 2));
    if (!gives_ids_ && output_.channels() == 1) {
      const double score = context.spec.postprocess.score.value_or(0.5);
      threshold_ = static_cast<float>(
          needs_sigmoid(context.spec.postprocess.activation) ? logit(score) : score);
    }
  }

  Tensor from_ids(std::span<const Tensor> outputs, const Mapping& mapping,
                  const Shape& shape) const {
    const Tensor map = output_.read(outputs, DType::int32);
    const MapTaps taps(mapping, output_.size_of(map), Filter::nearest);
    const auto [least, most] = std::ranges::minmax(map.values<const int32_t>());
    const bool is_small =
        least >= 0 && most < kByteClasses && std::ssize(labels.names()) <= kByteClasses;
    Tensor mask = Tensor::empty(shape, is_small ? DType::uint8 : DType::int32);
    is_small ? nearest_ids(map, taps, mask.data<uint8_t>())
             : nearest_ids(map, taps, mask.data<int32_t>());
    return mask;
  }

  Tensor from_scores(std::span<const Tensor> outputs, const Mapping& mapping,
                     const Shape& shape) const {
    Tensor map = output_.read(outputs);
    if (has_nan(map.values<const float>())) fail_not_finite();
    const Size size = output_.size_of(map);
    const MapTaps taps(mapping, size, Filter::bilinear);
    if (threshold_) {
      // One score competes with a class that has the threshold everywhere.
      const Tensor both = Tensor::empty({2, size.height, size.width}, DType::float32);
      std::ranges::fill(both.select(0, 0).values<float>(), *threshold_);
      both.slice(0, 1, 2).copy_from(map);
      map = both;
    }
    const Scores scores{map.data<const float>(), size, static_cast<int>(map.size() / size.area()),
                        output_.is_planar()};
    const bool is_small = scores.classes <= kByteClasses;
    Tensor mask = Tensor::empty(shape, is_small ? DType::uint8 : DType::int32);
    is_small ? best_classes(scores, taps, mask.data<uint8_t>())
             : best_classes(scores, taps, mask.data<int32_t>());
    return mask;
  }

  MapOutput output_;
  bool gives_ids_;
  std::optional<float> threshold_;  // For a network with one channel.
};

}  // namespace

std::unique_ptr<Head> make_segmenter(const HeadContext& context) {
  return std::make_unique<Segmenter>(context);
}

}  // namespace inferry
