#include "grid.hpp"

#include <stdexcept>
#include <vector>

#include "kernels/copy.hpp"
#include "kernels/preprocess.hpp"
#include "kernels/reduce.hpp"

namespace inferry::test {
namespace {

// What CUDA gives a block that does not ask for more.
constexpr int kSharedLimit = 48 << 10;

struct Team {
  int block;
  int blocks;
  uint8_t* shared;

  /// Backwards, so that nothing can lean on the order.
  template <class Work>
  void each(const Work& work) const {
    for (int thread = kernels::kBlockThreads; thread-- > 0;) work(thread);
  }

  static int count_up(int32_t* counter) { return (*counter)++; }
};

template <class Arguments>
void run_blocks(const Arguments& arguments, const kernels::Launch& launch) {
  std::vector<uint8_t> shared(launch.shared_bytes);
  for (int block = launch.blocks; block-- > 0;) {
    std::ranges::fill(shared, kGarbage);
    kernels::run_block(arguments, Team{block, launch.blocks, shared.data()});
  }
}

/// Gives each slot memory of exactly its size, so that a sanitizer sees any write past it.
void run_in_own_slots(kernels::Preprocessing batch, const kernels::Launch& launch) {
  const kernels::PictureWork* const given = batch.pictures;
  std::vector<kernels::PictureWork> pictures(given, given + launch.blocks / batch.blocks_each);
  const size_t bytes =
      batch.format.slot.area() * batch.format.channels * item_size(batch.format.dtype);
  std::vector slots(pictures.size(), std::vector(bytes, kGarbage));
  for (size_t i = 0; i < slots.size(); ++i) pictures[i].slot = slots[i].data();
  batch.pictures = pictures.data();
  run_blocks(batch, launch);
  for (size_t i = 0; i < slots.size(); ++i) std::ranges::copy(slots[i], given[i].slot);
}

}  // namespace

void run_grid(const kernels::Launch& launch) {
  if (launch.blocks < 1 || launch.shared_bytes > kSharedLimit)
    throw std::logic_error("CUDA would refuse this launch");
  if (const auto* batch = std::get_if<kernels::Preprocessing>(&launch.arguments)) {
    run_in_own_slots(*batch, launch);
  } else {
    std::visit([&](const auto& arguments) { run_blocks(arguments, launch); }, launch.arguments);
  }
}

}  // namespace inferry::test
