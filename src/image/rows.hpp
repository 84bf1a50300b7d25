#pragma once

// Pictures as streams of rows. Decoders and every stage of preprocessing are RowSources, and each
// pulls a few rows at a time from the one before, so the pixels in flight stay in the CPU's cache.

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "core/buffer.hpp"
#include "inferry/geometry.hpp"

namespace inferry {

/// The most rows in one `read`.
constexpr int kRowGroup = 4;
/// Kernels may read this far past the end of any row, and write this far past it in a buffer.
constexpr size_t kRowSlack = 64;

/// Where the channels lie in a pixel. Kernels shuffle by it, so no order costs a conversion.
struct PixelLayout {
  int samples = 3;
  std::array<int, 3> rgb = {0, 1, 2};
  int alpha = -1;
  int sample_bytes = 1;  ///< More only between the two passes of some resizes.

  size_t bytes(int pixels) const { return static_cast<size_t>(pixels) * samples * sample_bytes; }
  bool operator==(const PixelLayout&) const = default;
};

constexpr PixelLayout kRgb{};
constexpr PixelLayout kRgbx{.samples = 4};
constexpr PixelLayout kRgba{.samples = 4, .alpha = 3};
constexpr PixelLayout kGrey{.samples = 1, .rgb = {0, 0, 0}};

struct Row {
  int y = 0;
  uint8_t* buffer = nullptr;  ///< The reader's, of the source's `buffer_bytes`.
  /// Set by the source: into `buffer`, or to memory that lives as long as the source.
  const uint8_t* data = nullptr;
  int rows_to_next =
      0;  ///< A hint: how far down the reader's next `read` has its row in this place.
};

struct PixelView;

class RowSource {
 public:
  RowSource(Size size, PixelLayout layout) : size_(size), layout_(layout) {}
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  Size size() const { return size_; }
  const PixelLayout& layout() const { return layout_; }

  virtual size_t buffer_bytes() const { return layout_.bytes(size_.width) + kRowSlack; }
  /// Gives 1 to kRowGroup rows. `y` rises through all calls, and may skip.
  virtual void read(std::span<Row> rows) = 0;
  /// The bytes from one row to the next if they are read where they lie, and otherwise 0.
  virtual ptrdiff_t stride_in_memory() const { return 0; }
  /// The whole picture, if it is in memory already in this layout.
  virtual const PixelView* view() const { return nullptr; }

 private:
  Size size_;
  PixelLayout layout_;
};

using Rows = std::unique_ptr<RowSource>;

/// Buffers for rows of one source.
class RowBuffers {
 public:
  RowBuffers(size_t bytes_each, size_t count)
      // An odd number of cache lines keeps the rows out of each other's cache sets.
      : stride_(round_up<size_t>(bytes_each, 128) + 64), memory_(stride_ * count) {}

  uint8_t* operator[](size_t index) const { return memory_.data() + index * stride_; }
  size_t stride() const { return stride_; }

 private:
  size_t stride_;
  Buffer memory_;
};

/// Reads a source through buffers of its own. Each call's rows last until the next.
class RowReader {
 public:
  explicit RowReader(RowSource& source)
      : source_(source), buffers_(source.buffer_bytes(), kRowGroup) {}

  /// The rows at the `y` of each of `like`.
  std::span<const Row> read(std::span<const Row> like) {
    for (size_t i = 0; i < like.size(); ++i) rows_[i] = {.y = like[i].y, .buffer = buffers_[i]};
    const std::span rows(rows_.data(), like.size());
    source_.read(rows);
    return rows;
  }

  /// Calls `visit(row)` from top to bottom.
  template <class Visit>
  void for_each(const Visit& visit) {
    const int height = source_.size().height;
    std::array<Row, kRowGroup> wanted;
    for (int top = 0; top < height; top += kRowGroup) {
      for (int i = 0; i < kRowGroup; ++i) wanted[i].y = top + i;
      for (const Row& row : read(std::span(wanted).first(std::min(kRowGroup, height - top))))
        visit(row);
    }
  }

 private:
  RowSource& source_;
  RowBuffers buffers_;
  std::array<Row, kRowGroup> rows_;
};

/// A source whose every row is `produce(y, buffer)`, which returns the row's data.
template <class Produce>
Rows make_rows(Size size, PixelLayout layout, size_t buffer_bytes, Produce produce) {
  class Produced final : public RowSource {
   public:
    Produced(Size size, PixelLayout layout, size_t bytes, Produce produce)
        : RowSource(size, layout), bytes_(bytes), produce_(std::move(produce)) {}

    size_t buffer_bytes() const override { return bytes_ + kRowSlack; }
    void read(std::span<Row> rows) override {
      for (Row& row : rows) row.data = produce_(row.y, row.buffer);
    }

   private:
    size_t bytes_;
    Produce produce_;
  };
  return std::make_unique<Produced>(size, layout, buffer_bytes, std::move(produce));
}

/// A source whose every row is made by `transform(input_row, output_row)` from that row of `input`.
template <class Transform>
Rows transform_rows(Rows input, PixelLayout layout, Transform transform) {
  class Transformed final : public RowSource {
   public:
    Transformed(Rows input, PixelLayout layout, Transform transform)
        : RowSource(input->size(), layout),
          input_(std::move(input)),
          reader_(*input_),
          transform_(std::move(transform)) {}

    void read(std::span<Row> rows) override {
      const auto inputs = reader_.read(rows);
      for (size_t i = 0; i < rows.size(); ++i) {
        transform_(inputs[i].data, rows[i].buffer);
        rows[i].data = rows[i].buffer;
      }
    }

   private:
    Rows input_;
    RowReader reader_;
    Transform transform_;
  };
  return std::make_unique<Transformed>(std::move(input), layout, std::move(transform));
}

}  // namespace inferry
