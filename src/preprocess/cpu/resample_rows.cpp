#include <cstring>
#include <utility>
#include <vector>

#include "preprocess/cpu/stages.hpp"

namespace inferry {
namespace {

PixelLayout after(const Pass& pass, PixelLayout layout) {
  layout.sample_bytes = 1;
  if (pass.arithmetic == Arithmetic::to_shorts) layout.sample_bytes = sizeof(int16_t);
  if (pass.arithmetic == Arithmetic::to_floats) layout.sample_bytes = sizeof(float);
  return layout;
}

class Across final : public RowSource {
 public:
  Across(Rows input, const Pass& pass)
      : RowSource({input->size().height, pass.outputs}, after(pass, kRgb)),
        input_(std::move(input)),
        reader_(*input_),
        pass_(pass) {}

  void read(std::span<Row> rows) override {
    const auto read = reader_.read(rows);
    const ptrdiff_t stride = input_->stride_in_memory();
    InputRows inputs{};
    std::array<uint8_t*, kRowGroup> outputs{};
    for (size_t i = 0; i < kRowGroup; ++i) {
      // A short group does its last row again.
      const size_t row = std::min(i, rows.size() - 1);
      inputs.data[i] = read[row].data;
      inputs.to_next[i] = rows[row].rows_to_next * stride;
      rows[row].data = outputs[i] = rows[row].buffer;
    }
    kernel_.across(pass_, input_->layout(), inputs, outputs);
  }

 private:
  const Kernel& kernel_ = kernel();
  Rows input_;
  RowReader reader_;
  const Pass& pass_;
};

/// Keeps a ring of the input rows under the filter, and reads no row that the table skips.
class Down final : public RowSource {
 public:
  Down(Rows input, const Pass& pass, bool mirrored)
      : RowSource({pass.outputs, input->size().width}, after(pass, input->layout())),
        input_(std::move(input)),
        pass_(pass),
        mirrored_(mirrored),
        ring_(pass.taps + kRowGroup),
        buffers_(input_->buffer_bytes(), ring_.size()),
        window_(static_cast<size_t>(pass.pairs()) * 2) {}

  void read(std::span<Row> rows) override {
    const size_t samples = static_cast<size_t>(size().width) * layout().samples;
    for (Row& row : rows) {
      gather_window(row.y);
      if (pass_.taps == 1 && pass_.arithmetic == Arithmetic::bytes) {
        std::memcpy(row.buffer, window_[0], samples);
      } else {
        kernel_.down(pass_, table_index(row.y), window_.data(), samples, row.buffer);
      }
      row.data = row.buffer;
    }
  }

 private:
  int table_index(int y) const { return mirrored_ ? pass_.outputs - 1 - y : y; }

  int input_row(int y, int tap) const {
    const int last = input_->size().height - 1;
    const int index = std::clamp(pass_.first[table_index(y)] + tap, 0, last);
    return mirrored_ ? last - index : index;
  }
  int top_row(int y) const { return input_row(y, mirrored_ ? pass_.taps - 1 : 0); }
  int bottom_row(int y) const { return input_row(y, mirrored_ ? 0 : pass_.taps - 1); }

  size_t slot(size_t age) const {
    return oldest_ + age - (oldest_ + age >= ring_.size() ? ring_.size() : 0);
  }

  void gather_window(int y) {
    const int top = top_row(y);
    const int bottom = bottom_row(y);
    while (true) {
      for (; held_ > 0 && ring_[oldest_].y < top; --held_) oldest_ = slot(1);
      if (held_ > 0 && ring_[slot(held_ - 1)].y >= bottom) break;
      fetch_group();
    }
    for (int tap = 0; tap < pass_.taps; ++tap)
      window_[tap] = ring_[slot(input_row(y, tap) - top)].data;
    window_.back() = window_[pass_.taps - 1];
  }

  struct Group {
    std::array<Row, kRowGroup> rows{};
    size_t count = 0;
  };

  /// The next rows that any output needs.
  Group scout_group() {
    Group group;
    while (group.count < kRowGroup && scout_ < pass_.outputs) {
      if (scouted_row_ >= bottom_row(scout_)) {
        ++scout_;
        continue;
      }
      scouted_row_ = std::max(scouted_row_ + 1, top_row(scout_));
      group.rows[group.count++].y = scouted_row_;
    }
    return group;
  }

  void fetch_group() {
    Group group = std::exchange(upcoming_, scout_group());
    for (size_t i = 0; i < group.count; ++i) {
      group.rows[i].buffer = buffers_[slot(held_ + i)];
      group.rows[i].rows_to_next = i < upcoming_.count ? upcoming_.rows[i].y - group.rows[i].y : 0;
    }
    input_->read(std::span(group.rows).first(group.count));
    for (size_t i = 0; i < group.count; ++i) ring_[slot(held_++)] = group.rows[i];
  }

  const Kernel& kernel_ = kernel();
  Rows input_;
  const Pass& pass_;
  bool mirrored_;
  std::vector<Row> ring_;
  RowBuffers buffers_;
  std::vector<const uint8_t*> window_;
  size_t oldest_ = 0;
  size_t held_ = 0;
  int scouted_row_ = -1;
  int scout_ = 0;  // The first output with rows past that one.
  Group upcoming_ = scout_group();
};

}  // namespace

Rows resample_across(Rows input, const Pass& pass) {
  return std::make_unique<Across>(std::move(input), pass);
}

Rows resample_down(Rows input, const Pass& pass, bool mirrored) {
  return std::make_unique<Down>(std::move(input), pass, mirrored);
}

}  // namespace inferry
