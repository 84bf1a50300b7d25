#include "preprocess/cpu/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "preprocess/cpu/kernel.cpp"
#include <hwy/foreach_target.h>

#include "preprocess/cpu/across-inl.hpp"
#include "preprocess/cpu/down-inl.hpp"
#include "preprocess/cpu/grey-inl.hpp"
#include "preprocess/cpu/store-inl.hpp"
#include "preprocess/cpu/warp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace inferry::HWY_NAMESPACE {

const Kernel* target_kernel() {
  static constexpr Kernel kKernel{
      .across = across, .down = down, .warp = warp, .grey = grey, .store = store};
  return &kKernel;
}

}  // namespace inferry::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace inferry {

HWY_EXPORT(target_kernel);

const Kernel& kernel() { return *HWY_DYNAMIC_DISPATCH(target_kernel)(); }

}  // namespace inferry
#endif
