// The Python tests hold the best instruction set to the real libraries. These hold every other
// instruction set to the best one, and give the sanitizers awkward shapes.

#include <hwy/targets.h>

#include "random_cases.hpp"

namespace inferry::test {
namespace {

struct Case {
  /// Only one step may use floats, and it comes last, since later ones would magnify its rounding.
  explicit Case(Random& random) : picture(random_picture(random)) {
    for (int i = random.between(0, 3); i > 0; --i) steps.push_back(random_step(random, i == 1));
    const auto* color = steps.empty() ? nullptr : std::get_if<Color>(&steps.back());
    const bool has_floats =
        !steps.empty() && (std::holds_alternative<Warp>(steps.back()) ||
                           (color != nullptr && color->like == Library::torchvision));
    format = {std::array{DType::uint8, DType::float16, DType::float32}.at(random.between(0, 2)),
              random.up_to(Layout::nhwc)};
    tolerance = has_floats ? 1 : 0;
  }

  std::vector<float> run(const Picture& input) const {
    try {
      return values_of<float>(Preprocess(steps, format, {.threads = 1})(input).pixels);
    } catch (const Error& error) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, "leaves nothing", error.what());
      return {};
    }
  }

  void expect_near(const std::vector<float>& actual, const std::vector<float>& expected) const {
    ASSERT_TRUE(std::ranges::equal(actual, expected,
                                   [&](float a, float b) { return std::abs(a - b) <= tolerance; }));
  }

  Picture picture;
  std::vector<Step> steps;
  TensorFormat format;
  float tolerance = 0;
};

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
    const Case test(random);
    use(0);
    const auto expected = test.run(decode(test.picture));
    use(GetParam());
    ASSERT_NO_FATAL_FAILURE(test.expect_near(test.run(test.picture), expected));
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
