#include <dlpack/dlpack.h>

#include "support.hpp"

namespace inferry::test {
namespace {

using testing::IsSubstring;

Tensor counting() { return Tensor::of<int32_t>({0, 1, 2, 3, 4, 5}, {2, 3}); }

TEST(Tensor, SizesAre64BitAndChecked) {
  EXPECT_EQ(byte_size({1, 30, 4864, 4864}, DType::float32), 2'839'019'520);
  EXPECT_EQ(byte_size({}, DType::float64), 8);
  EXPECT_EQ(byte_size({5, 0}, DType::float64), 0);
  EXPECT_PRED_FORMAT2(IsSubstring, "overflows",
                      failure_of([] { byte_size({1LL << 32, 1LL << 31}, DType::uint8); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "overflows",
                      failure_of([] { Tensor::empty({0, 1LL << 40, 1LL << 40}, DType::uint8); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "do not fit", failure_of([] {
                        int32_t value = 0;
                        Tensor::borrow(&value, {4}, DType::int32, {.strides = {INT64_MIN}});
                      }));
}

TEST(Tensor, ViewsShareMemory) {
  const Tensor tensor = counting();
  EXPECT_EQ(values_of<int32_t>(tensor.permute({1, 0})), (std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values_of<int32_t>(tensor.flip(-1).slice(1, 0, 3, 2)), (std::vector{2, 0, 5, 3}));
  EXPECT_EQ(tensor.slice(0, 5, 9).shape(), (Shape{0, 3}));
  *tensor.select(0, -1).select(0, 0).data<int32_t>() = 9;
  EXPECT_EQ(tensor.reshape({-1}).values<int32_t>()[3], 9);
}

TEST(Tensor, CopiesBetweenOverlappingViews) {
  const Tensor tensor = counting();
  tensor.copy_from(tensor.flip(1));
  EXPECT_EQ(values_of<int32_t>(tensor), (std::vector{2, 1, 0, 5, 4, 3}));
}

TEST(Tensor, AccessIsChecked) {
  float value = 0;
  const auto borrowed = [&](const Borrowed& memory) {
    return Tensor::borrow(&value, {}, DType::float32, memory);
  };
  EXPECT_EQ(failure_of([] { counting().data<float>(); }),
            "invalid_argument: expected a float32 tensor, got int32");
  EXPECT_PRED_FORMAT2(IsSubstring, "read-only",
                      failure_of([&] { borrowed({.read_only = true}).data<float>(); }));
  const Tensor on_gpu = borrowed({.device = parse_device("cuda:1")});
  EXPECT_PRED_FORMAT2(IsSubstring, "cannot read a tensor on cuda:1",
                      failure_of([&] { on_gpu.data<float>(); }));
  EXPECT_EQ(on_gpu.summary(), "Tensor(shape=[], dtype=float32, device=cuda:1)");
}

TEST(Tensor, EveryNumericDTypeKeepsSmallIntegers) {
  for (int dtype = static_cast<int>(DType::int8); dtype < static_cast<int>(DType::bytes); ++dtype) {
    EXPECT_EQ(values_of<int32_t>(counting().cast(static_cast<DType>(dtype))),
              values_of<int32_t>(counting()));
  }
  const Tensor extremes = Tensor::of<double>({NAN, 1e300, -1e300}, {3});
  EXPECT_EQ(values_of<int64_t>(extremes), (std::vector<int64_t>{0, INT64_MAX, INT64_MIN}));
}

TEST(Tensor, HoldsByteStrings) {
  const std::string long_text(100, '\0');
  const Tensor strings = Tensor::of<std::string>({"a", long_text}, {2});
  EXPECT_EQ(values_of<std::string>(strings.flip(0)), (std::vector<std::string>{long_text, "a"}));
}

TEST(DLPack, KeepsTheOwnerAliveAndThenFreesIt) {
  auto owner = std::make_shared<std::vector<float>>(6, 1.5F);
  const std::weak_ptr<const void> alive = owner;
  auto* managed = to_dlpack(Tensor::borrow(owner->data(), {3, 2}, DType::float32,
                                           {.owner = owner, .strides = {1, 3}, .read_only = true}));
  const void* address = owner->data();
  owner.reset();
  EXPECT_EQ(managed->dl_tensor.dtype.code, kDLFloat);
  {
    const Tensor back = from_dlpack(managed);
    EXPECT_EQ(back.address(), address);
    EXPECT_EQ(back.strides(), (Shape{1, 3}));
    EXPECT_TRUE(back.read_only());
    EXPECT_FALSE(alive.expired());
  }
  EXPECT_TRUE(alive.expired());
}

}  // namespace
}  // namespace inferry::test
