// The Python tests hold the best instruction set to the real libraries. These hold every other
// instruction set to the best one, and give the sanitizers awkward shapes.

#include <hwy/targets.h>

#include "support.hpp"

namespace inferry::test {
namespace {

Step random_step(Random& random, bool with_floats) {
  switch (random.between(0, with_floats ? 6 : 4)) {
    case 0: return Crop{.size = random.size(70)};
    case 1:
      return Pad{.size = random.size(90), .align = random.up_to(Align::bottom_right), .fill = {7}};
    case 2:
      return Color{.to = random.up_to(Color::Space::grey),
                   .like = random.between(0, 1) == 0 ? Library::pillow : Library::opencv};
    case 5: return Color{.to = Color::Space::grey, .like = Library::torchvision};
    case 6: {
      const auto number = [&](int largest) { return random.between(-largest, largest) / 97.0; };
      return Warp{.matrix = {1.001 + number(50), number(50), number(900), number(50),
                             1.001 + number(50), number(900), number(1) / 3, number(1) / 3, 1},
                  .size = random.size(50),
                  .filter = random.between(0, 1) == 0 ? Filter::bilinear : Filter::bicubic,
                  .border = random.up_to(Warp::Border::replicate)};
    }
    default: break;
  }
  Resize resize{.size = random.size(random.between(0, 1) == 0 ? 8 : 120),
                .filter = random.up_to(Filter::area),
                .like = random.up_to(Library::pillow13)};
  if (resize.filter == Filter::nearest_exact) resize.like = Library::torchvision;
  if (resize.filter == Filter::area && resize.like == Library::torchvision)
    resize.like = Library::opencv;
  return resize;
}

Picture random_picture(Random& random) {
  const auto [height, width] = random.size(random.between(0, 2) == 0 ? 6 : 150);
  const auto oriented = [&](const Tensor& pixels) {
    return Picture(Picture::Pixels{.strips = {pixels}, .exif_orientation = random.between(1, 8)});
  };
  switch (random.between(0, 7)) {
    case 0: return oriented(random.noise({height, width}));
    case 1: return oriented(random.noise({height, width, 4}));
    case 2: return oriented(random.noise({3, height, width}).permute({1, 2, 0}));
    case 3: return oriented(random.noise({height, width, 4}).slice(2, 1, 4).flip(2).flip(0));
    case 4:
      return {random.noise({3LL * height, 2LL * width}),
              random.between(0, 1) == 0 ? PixelFormat::nv12 : PixelFormat::i420};
    case 5: {
      const auto file = std::make_shared<std::vector<uint8_t>>(
          jpeg_of(random.noise({height, width, 3}), random.between(1, 8)));
      return Picture(Picture::Encoded{*file, file});
    }
    default: return oriented(random.noise({height, width, 3}));
  }
}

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
