// Highway helpers for kernels that treat a vector as independent blocks of 16 bytes, which is how
// byte shuffles and packs work on every target. Included once per target.

#if defined(INFERRY_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INFERRY_BLOCKS_INL
#undef INFERRY_BLOCKS_INL
#else
#define INFERRY_BLOCKS_INL
#endif

#include <hwy/highway.h>

#include <array>

#define INFERRY_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using DBytes = hn::CappedTag<uint8_t, 32>;
using Bytes = hn::Vec<DBytes>;
using Shorts = hn::Vec<hn::Repartition<int16_t, DBytes>>;
using Ints = hn::Vec<hn::Repartition<int32_t, DBytes>>;
using Floats = hn::Vec<hn::Repartition<float, DBytes>>;

constexpr DBytes d8;
constexpr hn::Repartition<int16_t, DBytes> d16;
constexpr hn::Repartition<int32_t, DBytes> d32;
constexpr hn::Repartition<float, DBytes> df;
constexpr hn::Full128<uint8_t> d_block;

constexpr ptrdiff_t kVectorBytes = hn::MaxLanes(d8);
constexpr ptrdiff_t kBlocks = kVectorBytes / 16;
/// Pixels in a vector of one 32-bit lane each.
constexpr ptrdiff_t kLanes = kVectorBytes / 4;

/// Block i comes from `address(i)`.
template <class Address, class D = DBytes>
HWY_INLINE hn::Vec<D> load_blocks(const Address& address, D d = {}) {
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, address(0));
  } else {
    return hn::Combine(d, hn::LoadU(d_block, address(1)), hn::LoadU(d_block, address(0)));
  }
}

/// Half h of block i comes from `address(i, h)`.
template <class Address, class D = DBytes>
HWY_INLINE hn::Vec<D> load_half_blocks(const Address& address, D d = {}) {
  const auto block = [&](ptrdiff_t i) {
    std::array<uint64_t, 2> halves{};
    for (ptrdiff_t half = 0; half < 2; ++half) hwy::CopyBytes<8>(address(i, half), &halves[half]);
    return hn::BitCast(d_block,
                       hn::Dup128VecFromValues(hn::Full128<uint64_t>(), halves[0], halves[1]));
  };
  if constexpr (kBlocks == 1) {
    return hn::BitCast(d, block(0));
  } else {
    return hn::Combine(d, block(1), block(0));
  }
}

/// Block i goes to `address(i)`, in rising order.
template <class Address, class V>
HWY_INLINE void store_blocks(V vector, const Address& address) {
  if constexpr (kBlocks == 1) {
    hn::StoreU(vector, d_block, address(0));
  } else {
    const hn::Half<hn::DFromV<V>> half;
    hn::StoreU(hn::LowerHalf(half, vector), half, address(0));
    hn::StoreU(hn::UpperHalf(half, vector), half, address(1));
  }
}

constexpr int kZeroByte = 0x80;

/// The mask for `shuffle` that takes byte i of each block from byte `source(i)`, or kZeroByte.
template <class Source>
HWY_INLINE Bytes shuffle_mask(const Source& source) {
  std::array<uint8_t, 16> indices{};
  for (int i = 0; i < 16; ++i) indices[i] = static_cast<uint8_t>(source(i));
  return hn::LoadDup128(d8, indices.data());
}

template <class V>
HWY_INLINE Bytes shuffle(V vector, Bytes mask) {
  return hn::TableLookupBytesOr0(hn::BitCast(d8, vector), mask);
}

/// In each block, the saturated lanes of `low` and then those of `high`.
HWY_INLINE Shorts pack(Ints low, Ints high) { return hn::ReorderDemote2To(d16, low, high); }
HWY_INLINE Bytes pack(Shorts low, Shorts high) { return hn::ReorderDemote2To(d8, low, high); }

/// The inverses of `pack`.
HWY_INLINE Shorts widen_low(Bytes bytes) {
  return hn::BitCast(d16, hn::InterleaveLower(d8, bytes, hn::Zero(d8)));
}
HWY_INLINE Shorts widen_high(Bytes bytes) {
  return hn::BitCast(d16, hn::InterleaveUpper(d8, bytes, hn::Zero(d8)));
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
