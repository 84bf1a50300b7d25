#pragma once

// SIMD conversions of one row. All may use kRowSlack, except where they say otherwise.

#include "image/rows.hpp"

namespace inferry {

/// To packed RGB, right to left if `mirrored`.
void repack(const uint8_t* input, const PixelLayout& layout, int width, bool mirrored,
            uint8_t* rgb);

/// Reads nothing past the planes' ends.
void interleave_planes(const std::array<const uint8_t*, 3>& planes, int width, uint8_t* rgb);

/// OpenCV's BT.601 arithmetic. Chroma samples are `chroma_step` (1 or 2) bytes apart. Reads nothing
/// past the planes' ends.
void yuv_to_rgbx(const std::array<const uint8_t*, 3>& planes, int chroma_step, int width,
                 uint8_t* rgbx);

/// In 64ths, but for `luma`, which multiplies a sample that has been widened to 16 bits.
struct LibyuvCoefficients {
  int16_t blue_u;
  int16_t green_u;
  int16_t green_v;
  int16_t red_v;
  uint16_t luma = 16320;
  int16_t bias = 32;
};

/// libyuv's arithmetic, on planes of one size. Reads nothing past their ends.
void yuva_to_rgba(const std::array<const uint8_t*, 4>& planes, const LibyuvCoefficients& by,
                  int width, uint8_t* rgba);

bool is_opaque(const uint8_t* input, int alpha_sample, int width);

/// Ways to scale the samples of a four-sample pixel by one of them, with Pillow's rounding.
enum class Blend { alpha_over_white, cmyk, inverted_cmyk, alpha_over_black = inverted_cmyk };

/// The output may start at the input.
void blend(const uint8_t* input, Blend kind, int factor_sample, int width, uint8_t* output);

}  // namespace inferry
