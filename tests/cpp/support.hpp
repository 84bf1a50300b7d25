#pragma once

#include <gtest/gtest.h>

#include "random.hpp"

namespace inferry::test {

/// The code and message of what `work` throws.
template <class Work>
std::string failure_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return std::string(to_string(error.code())) + ": " + error.what();
  }
  return "no failure";
}

/// A baseline 4:2:0 JPEG of RGB pixels.
std::vector<uint8_t> jpeg_of(const Tensor& pixels, int exif_orientation = 1);

/// A JPEG file, or what `random_pixels` gives.
Picture random_picture(Random& random);

}  // namespace inferry::test
