// The Python tests hold the best instruction set to the real libraries. These hold every other
// instruction set to the best one, and give the sanitizers awkward shapes.

#include <hwy/targets.h>

#include "random_cases.hpp"
#include "support.hpp"

namespace inferry::test {
namespace {

class EveryTarget : public testing::TestWithParam<int64_t> {
 protected:
  static void use(int64_t targets) {
    hwy::SetSupportedTargetsForTest(targets);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  }
  void TearDown() override { use(0); }
};

TEST_P(EveryTarget, AnyChainOnAnySourceEqualsTheBestTargetOnPlainPixels) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Picture picture = random_picture(random);
    const RandomChain chain(random);
    use(0);
    const auto expected = chain.run(decode(picture));
    use(GetParam());
    ASSERT_TRUE(are_near(chain.run(picture), expected, chain.tolerance));
  }
}

TEST_P(EveryTarget, StripesShrinkAsInPillowAndOpenCV) {
  use(GetParam());
  const Tensor stripes = Tensor::zeros({16, 16}, DType::uint8);
  for (size_t i = 3; i < 256; i += 4) stripes.values<uint8_t>()[i] = 255;
  const auto first_row = [&](Library like) {
    const Preprocess pre(
        {Resize{.size = Size{4, 4}, .like = like}, Normalize{.scale = 2, .mean = {1}}});
    return values_of<float>(pre(stripes).pixels.reshape({-1}).slice(0, 0, 4));
  };
  EXPECT_EQ(first_row(Library::pillow), (std::vector<float>{91, 127, 127, 145}));
  EXPECT_EQ(first_row(Library::opencv), (std::vector<float>{-1, -1, -1, -1}));
}

INSTANTIATE_TEST_SUITE_P(Kernel, EveryTarget,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace inferry::test
