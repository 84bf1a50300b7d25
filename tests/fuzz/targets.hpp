#pragma once

// What the fuzzers run. The C++ tests run the same on seeded mutations, under the sanitizers.

#include "inferry/inferry.hpp"

namespace inferry::fuzz {

constexpr Limits kLimits{.max_pixels = 1 << 20};

/// Whether `work` succeeds. Any failure but an Error escapes.
template <class Work>
bool accepts(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

inline bool picture(std::span<const uint8_t> file) {
  static const Preprocess window({Resize{.size = Size{24, 20}}, Crop{.box = Rect{7, 9, 8, 8}}}, {},
                                 {.threads = 1, .decode = Decode::fast, .limits = kLimits});
  const Picture input(Picture::Encoded{file});
  accepts([&] { window(input); });
  return accepts([&] { decode(input, kLimits); });
}

inline bool config(std::span<const uint8_t> file) {
  const std::string text(file.begin(), file.end());
  return accepts([&] {
    const ModelSpec spec = parse_spec(
        text, text.starts_with('{') ? "/nonexistent/config.json" : "/nonexistent/config.yaml");
    to_yaml(spec);
    const Preprocess pre(spec.preprocess,
                         {spec.input.dtype.value_or(DType::float32), spec.input.layout},
                         {.threads = 1, .limits = kLimits});
    accepts([&] { pre(Tensor::zeros({37, 50, 3}, DType::uint8)); });
  });
}

}  // namespace inferry::fuzz
