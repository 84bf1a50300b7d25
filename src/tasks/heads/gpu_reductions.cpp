#include "tasks/heads/gpu_reductions.hpp"

#include <numeric>

#include "core/gpu.hpp"
#include "kernels/arguments.hpp"
#include "tasks/heads/taps.hpp"

namespace inferry {
namespace {

constexpr int kBoxColumns = 4;
// Room for one place in this many. Where more pass, the whole table comes back after all.
constexpr int64_t kPlacesPerKept = 8;

template <class T>
T* on_gpu(const Tensor& tensor) {
  return static_cast<T*>(tensor.address());
}

kernels::Table table_of(const Tensor& dense, int64_t columns, bool is_planar) {
  return {.data = dense.address(),
          .is_half = dense.dtype() == DType::float16,
          .places = dense.size() / columns,
          .columns = static_cast<int>(columns),
          .is_planar = is_planar};
}

struct UploadedTaps {
  UploadedTaps(const Taps& taps, Device device)
      : first(Tensor::of(taps.first, {-1}).to(device)),
        weights(Tensor::of(taps.weights, {-1}).to(device)),
        side{on_gpu<int32_t>(first), on_gpu<float>(weights), taps.width} {}

  Tensor first;
  Tensor weights;
  kernels::ClassMapping::Side side;
};

/// The table in the order of its places, from the rows that the GPU kept.
Tensor sifted_table(std::span<const int32_t> places, const Tensor& rows, const Sieve& sieve,
                    int64_t all_places) {
  std::vector<int> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int row) { return places[row]; });
  const int64_t columns = rows.shape()[1];
  const Tensor table = Tensor::zeros(
      {1, sieve.keeps_places ? all_places : std::ssize(places), columns}, DType::float32);
  for (size_t i = 0; i < order.size(); ++i) {
    const int64_t place = sieve.keeps_places ? places[order[i]] : static_cast<int64_t>(i);
    std::copy_n(rows.data<const float>() + order[i] * columns, columns,
                table.data<float>() + place * columns);
  }
  return sieve.is_planar ? table.permute({0, 2, 1}) : table;
}

}  // namespace

bool can_reduce(const Tensor& output) {
  return !output.device().is_cpu() && output.size() > 0 &&
         (output.dtype() == DType::float32 || output.dtype() == DType::float16);
}

std::vector<Tensor> best_classes_on_gpu(const Tensor& map, const MapOutput& output,
                                        const Mapping& mapping, DType ids) {
  const Device device = map.device();
  const Size size = mapping.original;
  const MapTaps taps(mapping, output.size_of(map), Filter::bilinear);
  const UploadedTaps x(taps.x, device);
  const UploadedTaps y(taps.y, device);
  const Tensor mask = Tensor::empty({size.height, size.width}, ids, device);
  const Tensor has_nan = Tensor::zeros({}, DType::int32, device);
  const kernels::ClassMapping arguments{
      .scores = table_of(map, output.channels(), output.is_planar()),
      .map_width = output.size_of(map).width,
      .x = x.side,
      .y = y.side,
      .size = size,
      .ids = mask.address(),
      .has_byte_ids = ids == DType::uint8,
      .has_nan = on_gpu<int32_t>(has_nan)};
  Gpu::of(device).launch({arguments, kernels::blocks_for(std::max(size.area(), map.size() / 16))});
  return {mask, has_nan};
}

Reduction sift_on_gpu(std::span<const Tensor> outputs, const Sieve& sieve, float threshold,
                      const Reduction::Decoder& decode) {
  std::vector<Tensor> tensors(outputs.begin(), outputs.end());
  // The head says what is wrong with a table that does not fit.
  if (sieve.output >= outputs.size() || !can_reduce(outputs[sieve.output]) ||
      outputs[sieve.output].rank() != 3 || outputs[sieve.output].shape()[0] != 1 || threshold < 0) {
    return {tensors};
  }
  const Tensor whole = outputs[sieve.output].contiguous();
  const Device device = whole.device();
  const auto table = table_of(whole, whole.shape()[sieve.is_planar ? 1 : 2], sieve.is_planar);
  const int64_t capacity = table.places / kPlacesPerKept + 1;
  const Tensor rows = Tensor::empty({capacity, table.columns}, DType::float32, device);
  const Tensor found = Tensor::zeros({1 + capacity}, DType::int32, device);
  const kernels::Sifting arguments{.table = table,
                                   .first_score = kBoxColumns,
                                   .scores = sieve.scores,
                                   .threshold = threshold,
                                   .capacity = static_cast<int>(capacity),
                                   .found = on_gpu<int32_t>(found),
                                   .rows = on_gpu<float>(rows)};
  Gpu::of(device).launch({arguments, kernels::blocks_for(table.places)});
  tensors[sieve.output] = rows;
  tensors.push_back(found);
  return {tensors, [=](std::span<const Tensor> on_host, Result& result) {
            const auto counted = on_host.back().values<const int32_t>();
            std::vector<Tensor> sifted(on_host.begin(), on_host.end() - 1);
            Tensor& kept = sifted[sieve.output];
            kept = counted[0] > capacity
                       ? whole.to({})
                       : sifted_table(counted.subspan(1, counted[0]), kept, sieve, table.places);
            decode(sifted, result);
          }};
}

}  // namespace inferry
