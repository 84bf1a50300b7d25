#pragma once

// Where the stages read and write pixels. Each holds its numbers by value, and so in registers.

#include "kernels/team.hpp"

namespace inferry::kernels {

template <class Sample>
using Channels = std::array<Sample, 3>;
using Pixel = Channels<int>;

INFERRY_KERNEL int to_byte(int value) { return clamped(value, 0, 255); }

INFERRY_KERNEL const uint8_t* address(const Plane& plane, int64_t x, int64_t y) {
  return plane.data + (y * plane.row_stride + x * plane.pixel_stride);
}

/// The usual source, whose strides the compiler knows.
struct PackedReader {
  const uint8_t* data;
  int64_t row_stride;

  INFERRY_KERNEL Pixel operator()(int64_t x, int64_t y) const {
    const uint8_t* pixel = data + (y * row_stride + 3 * x);
    return {pixel[0], pixel[1], pixel[2]};
  }
};

struct StridedReader {
  Plane plane;
  std::array<int64_t, 4> offsets;

  INFERRY_KERNEL Pixel operator()(int64_t x, int64_t y) const {
    const uint8_t* pixel = address(plane, x, y);
    return {pixel[offsets[0]], pixel[offsets[1]], pixel[offsets[2]]};
  }
};

/// Lays transparency over white, or converts a video frame.
struct ConvertingReader {
  Source source;

  INFERRY_KERNEL Pixel operator()(int64_t x, int64_t y) const {
    const uint8_t* pixel = address(source.pixels, x, y);
    if (source.kind == Source::Kind::with_alpha) {
      const int alpha = pixel[source.offsets[3]];
      const auto over_white = [&](int64_t offset) {
        return 255 - (((255 - pixel[offset]) * alpha + 128) * 257 >> 16);
      };
      return {over_white(source.offsets[0]), over_white(source.offsets[1]),
              over_white(source.offsets[2])};
    }
    const auto chroma = [&](const Plane& plane) {
      return *address(plane, (x + source.odd_left) >> 1, (y + source.odd_top) >> 1) - 128;
    };
    const int u = chroma(source.u);
    const int v = chroma(source.v);
    const int luma = std::max(*pixel - 16, 0) * 1220542 + (1 << 19);
    return {to_byte((luma + 1673527 * v) >> 20), to_byte((luma - 852492 * v - 409993 * u) >> 20),
            to_byte((luma + 2116026 * u) >> 20)};
  }
};

template <class Work>
INFERRY_KERNEL void with_reader(const Source& source, const Work& work) {
  if (source.kind != Source::Kind::opaque) {
    work(ConvertingReader{source});
  } else if (source.pixels.pixel_stride == 3 && source.offsets[0] == 0 && source.offsets[1] == 1 &&
             source.offsets[2] == 2) {
    work(PackedReader{source.pixels.data, source.pixels.row_stride});
  } else {
    work(StridedReader{source.pixels, source.offsets});
  }
}

/// What a stage leaves for the next: `area` of its output, with one load for each pixel.
template <class Stored>
struct Cells {
  using Sample = decltype(Stored() + 0);
  struct alignas(4 * sizeof(Stored)) Cell {
    std::array<Stored, 4> samples;
  };

  uint8_t* memory;
  Rect area;

  INFERRY_KERNEL Cell& cell(int x, int y) const {
    return reinterpret_cast<Cell*>(memory)[(y - area.top) * area.width + (x - area.left)];
  }
  INFERRY_KERNEL Channels<Sample> operator()(int64_t x, int64_t y) const {
    const Cell read = cell(static_cast<int>(x), static_cast<int>(y));
    return {read.samples[0], read.samples[1], read.samples[2]};
  }
  INFERRY_KERNEL void write(int x, int y, const Channels<Sample>& value) const {
    cell(x, y) = {{static_cast<Stored>(value[0]), static_cast<Stored>(value[1]),
                   static_cast<Stored>(value[2]), 0}};
  }
};

/// A picture's place in the batch.
struct SlotWriter {
  OutputFormat format;
  uint8_t* data;

  template <class Element, class ElementOf>
  INFERRY_KERNEL void store(int x, int y, const ElementOf& element_of) const {
    const int64_t position = int64_t{y} * format.slot.width + x;
    const int64_t step = format.is_planar ? int64_t{format.slot.height} * format.slot.width : 1;
    Element* first =
        reinterpret_cast<Element*>(data) + position * (format.is_planar ? 1 : format.channels);
    INFERRY_UNROLL
    for (int c = 0; c < 3; ++c) {
      if (c < format.channels) first[c * step] = static_cast<Element>(element_of(c));
    }
  }

  INFERRY_KERNEL void write(int x, int y, const Pixel& rgb) const {
    const Pixel pixel = format.is_reversed ? Pixel{rgb[2], rgb[1], rgb[0]} : rgb;
    const auto value = [&](int c) {
      return fmaf(static_cast<float>(pixel[c]), format.scale[c], format.bias[c]);
    };
    if (format.dtype == DType::float32) {
      store<float>(x, y, value);
    } else if (format.dtype == DType::float16) {
      store<uint16_t>(x, y, [&](int c) { return to_half(value(c)); });
    } else {
      store<uint8_t>(x, y, [&](int c) { return pixel[c]; });
    }
  }

  INFERRY_KERNEL void write_elements(int x, int y, const Elements& elements) const {
    if (format.dtype == DType::float32) {
      store<float>(x, y, [&](int c) { return same_bits<float>(elements[c]); });
    } else if (format.dtype == DType::float16) {
      store<uint16_t>(x, y, [&](int c) { return elements[c]; });
    } else {
      store<uint8_t>(x, y, [&](int c) { return elements[c]; });
    }
  }
};

/// The last stage writes straight to the batch.
struct ByteWriter {
  bool is_last;
  Cells<uint8_t> cells;
  const SlotWriter& slot;
  Rect content;

  INFERRY_KERNEL void write(int x, int y, const Pixel& pixel) const {
    if (is_last) {
      slot.write(content.left + x, content.top + y, pixel);
    } else {
      cells.write(x, y, pixel);
    }
  }
};

}  // namespace inferry::kernels
