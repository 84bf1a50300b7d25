#include <thread>

#include "support.hpp"

namespace inferry::test {
namespace {

const std::vector<Step> kClassify = {Resize{.short_side = 256, .filter = Filter::bicubic},
                                     Crop{.size = Size{224, 224}}, Normalize{.scale = 1.0 / 255}};

class Batches : public testing::Test {
 protected:
  Batches() {
    for (int i = 0; i < 8; ++i) {
      const Tensor pixels = random_.noise({300 + 20 * i, 500 - 30 * i, 3});
      const auto file = std::make_shared<std::vector<uint8_t>>(jpeg_of(pixels, i + 1));
      pictures_.emplace_back(Picture::Encoded{*file, file});
      pictures_.emplace_back(pixels);
    }
  }

  Random random_{0};
  std::vector<Picture> pictures_;
};

TEST_F(Batches, TakeNoNewBuffersOnceWarm) {
  const Preprocess pre(kClassify, {}, {.threads = 1});
  const void* first = pre(pictures_).pixels.address();
  const int64_t before = memory_stats().allocations;
  EXPECT_EQ(pre(pictures_).pixels.address(), first);
  EXPECT_EQ(memory_stats().allocations, before);
}

TEST_F(Batches, AreTheSameOnAnyThreads) {
  const auto expected =
      values_of<float>(Preprocess(kClassify, {}, {.threads = 1})(pictures_).pixels);
  const Preprocess shared(kClassify, {}, {.threads = 3});
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int i = 0; i < 3; ++i)
    callers.emplace_back(
        [&] { EXPECT_TRUE(values_of<float>(shared(pictures_).pixels) == expected); });
}

TEST_F(Batches, NameTheirFirstBadPicture) {
  pictures_[9] = Picture("missing.jpg");
  pictures_[4] = Picture(Tensor::zeros({4, 4}, DType::float32));
  EXPECT_EQ(failure_of([&] { Preprocess(kClassify, {}, {.threads = 4})(pictures_); }),
            "invalid_picture: picture 4: expected uint8 pixels, got float32");
}

TEST(Pool, KeepsABoundedAmountOfIdleMemory) {
  constexpr int64_t kMebibyte = 1 << 20;
  release_idle_memory();
  {
    std::vector<Tensor> held(40);
    for (Tensor& tensor : held) tensor = Tensor::empty({16 * kMebibyte}, DType::uint8);
  }
  EXPECT_EQ(memory_stats().idle_bytes, (256 + 16) * kMebibyte);
  release_idle_memory();
  EXPECT_EQ(memory_stats().idle_bytes, 0);
}

}  // namespace
}  // namespace inferry::test
