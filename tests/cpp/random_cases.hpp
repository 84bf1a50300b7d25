#pragma once

#include <algorithm>

#include "random.hpp"

namespace inferry::test {

inline Step random_step(Random& random, bool with_floats) {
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

inline Size random_size(Random& random) { return random.size(random.between(0, 2) == 0 ? 6 : 150); }

inline Picture random_pixels(Random& random) {
  const auto [height, width] = random_size(random);
  const auto oriented = [&](const Tensor& pixels) {
    return Picture(Picture::Pixels{.strips = {pixels}, .exif_orientation = random.between(1, 8)});
  };
  switch (random.between(0, 6)) {
    case 0: return oriented(random.noise({height, width}));
    case 1: return oriented(random.noise({height, width, 4}));
    case 2: return oriented(random.noise({3, height, width}).permute({1, 2, 0}));
    case 3: return oriented(random.noise({height, width, 4}).slice(2, 1, 4).flip(2).flip(0));
    case 4:
      return {random.noise({3LL * height, 2LL * width}),
              random.between(0, 1) == 0 ? PixelFormat::nv12 : PixelFormat::i420};
    default: return oriented(random.noise({height, width, 3}));
  }
}

/// Only one step may use floats, and it comes last, since later ones would magnify its rounding.
struct RandomChain {
  explicit RandomChain(Random& random) {
    for (int i = random.between(0, 3); i > 0; --i) steps.push_back(random_step(random, i == 1));
    const auto* color = steps.empty() ? nullptr : std::get_if<Color>(&steps.back());
    const bool has_floats =
        !steps.empty() && (std::holds_alternative<Warp>(steps.back()) ||
                           (color != nullptr && color->like == Library::torchvision));
    format = {std::array{DType::uint8, DType::float16, DType::float32}.at(random.between(0, 2)),
              random.up_to(Layout::nhwc)};
    tolerance = has_floats ? 1 : 0;
  }

  /// Empty if a step leaves nothing of the picture.
  std::vector<float> run(const Picture& input) const {
    try {
      return values_of<float>(Preprocess(steps, format, {.threads = 1})(input).pixels);
    } catch (const Error& error) {
      if (std::string_view(error.what()).find("leaves nothing") == std::string_view::npos) throw;
      return {};
    }
  }

  std::vector<Step> steps;
  TensorFormat format;
  float tolerance = 0;
};

inline bool are_near(std::span<const float> first, std::span<const float> second, float tolerance) {
  return std::ranges::equal(
      first, second, [&](float a, float b) { return a == b || std::abs(a - b) <= tolerance; });
}

}  // namespace inferry::test
