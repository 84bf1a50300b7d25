// Between two places each class's score is linear, so a class that is best at both is best all the
// way. Scores are therefore resampled only along the borders of the regions.

#include "tasks/heads/class_map.hpp"

#include <algorithm>
#include <utility>

#include "tasks/heads/kernels.hpp"

namespace inferry {
namespace {

/// Pixels from `start` to `end` that lie between the same two samples.
struct Interval {
  int start;
  int end;
  int low;
  int high;
};

std::vector<Interval> intervals_of(const Taps& taps) {
  std::vector<Interval> intervals;
  for (int pixel = 0; pixel < std::ssize(taps.first); ++pixel) {
    const auto weights = taps.of(pixel);
    const int first = taps.first[pixel];
    const int low = first + (weights.front() == 0 ? 1 : 0);
    const int high = std::max(low, first + taps.width - (weights.back() == 0 ? 2 : 1));
    if (intervals.empty() || intervals.back().low != low || intervals.back().high != high)
      intervals.push_back({pixel, pixel, low, high});
    intervals.back().end = pixel + 1;
  }
  return intervals;
}

std::vector<int32_t> best_of_places(const Scores& scores) {
  const auto places = static_cast<size_t>(scores.size.area());
  std::vector<int32_t> best(places);
  if (scores.is_planar) {
    const Tensor values = Tensor::empty({scores.size.area()}, DType::float32);
    best_of_columns(scores.data, scores.size.area(), scores.classes, values.values<float>(),
                    best.data());
  } else {
    const auto classes = static_cast<size_t>(scores.classes);
    for (size_t i = 0; i < places; ++i) best[i] = best_of({scores.data + i * classes, classes});
  }
  return best;
}

template <class Id>
class Painter {
 public:
  Painter(const Scores& scores, const MapTaps& taps)
      : scores_(scores),
        taps_(taps),
        classes_(scores.classes),
        best_(best_of_places(scores)),
        across_(intervals_of(taps.x)),
        pixel_(classes_) {}

  /// Paints the rows that lie between two of the map's.
  void paint(const Interval& rows, Id* ids) {
    const size_t width = taps_.x.first.size();
    Id* const first_row = ids + rows.start * width;
    paint_plain_cells(rows, first_row);
    gather(rows);
    for (int y = rows.start; y < rows.end; ++y) {
      Id* const row = ids + y * width;
      if (row != first_row) std::copy_n(first_row, width, row);
      if (!mixed_.empty()) paint_mixed_cells(rows.low == rows.high ? kWhole : taps_.y.of(y), row);
    }
  }

 private:
  static constexpr std::array<float, 1> kWhole = {1};

  struct Cell {
    Interval pixels;
    size_t column;  // Where its first sample is in `columns_`.
  };

  /// Leaves the cells whose corners disagree in `mixed_`, and their samples in `columns_`.
  void paint_plain_cells(const Interval& rows, Id* row) {
    const int32_t* top = &best_[static_cast<size_t>(rows.low) * scores_.size.width];
    const int32_t* bottom = &best_[static_cast<size_t>(rows.high) * scores_.size.width];
    mixed_.clear();
    columns_.clear();
    for (const Interval& cell : across_) {
      const int32_t id = top[cell.low];
      if (id == top[cell.high] && id == bottom[cell.low] && id == bottom[cell.high]) {
        for (int x = cell.start; x < cell.end; ++x) row[x] = static_cast<Id>(id);
        continue;
      }
      for (const int column : {cell.low, cell.high}) {
        if (columns_.empty() || columns_.back() < column) columns_.push_back(column);
      }
      const auto place = std::find(columns_.rbegin(), columns_.rend(), cell.low);
      mixed_.push_back({cell, static_cast<size_t>(columns_.rend() - place - 1)});
    }
  }

  /// Puts each needed sample's classes side by side: those of the top row, then of the bottom one.
  void gather(const Interval& rows) {
    const size_t row_size = columns_.size() * classes_;
    corners_.resize(2 * row_size);
    line_.resize(row_size);
    winners_.resize(columns_.size());
    const ptrdiff_t place_stride = scores_.is_planar ? 1 : scores_.classes;
    const ptrdiff_t class_stride = scores_.is_planar ? scores_.size.area() : 1;
    for (int y = rows.low; y <= rows.high && row_size > 0; ++y) {
      for (size_t id = 0; id < classes_; ++id) {
        const float* from =
            scores_.data + y * place_stride * scores_.size.width + id * class_stride;
        float* to = &corners_[(y - rows.low) * row_size + id];
        for (const int column : columns_)
          *std::exchange(to, to + classes_) = from[column * place_stride];
      }
    }
  }

  void paint_mixed_cells(std::span<const float> weights, Id* row) {
    weighted_sum(corners_.data(), std::ssize(line_), weights, line_);
    for (size_t i = 0; i < winners_.size(); ++i)
      winners_[i] = best_of({&line_[i * classes_], classes_});
    for (const auto& [pixels, column] : mixed_) {
      paint_between(&line_[column * classes_], pixels.start, pixels.end, winners_[column],
                    winners_[column + pixels.high - pixels.low], row);
    }
  }

  /// `before` and `after` are the best classes just outside the pixels from `start` to `end`.
  void paint_between(const float* samples, int start, int end, int before, int after, Id* row) {
    if (before == after || start == end) {
      std::fill(row + start, row + end, static_cast<Id>(before));
      return;
    }
    const int middle = start + (end - start) / 2;
    weighted_sum(samples, scores_.classes, taps_.x.of(middle), pixel_);
    const int id = best_of(pixel_);
    row[middle] = static_cast<Id>(id);
    paint_between(samples, start, middle, before, id, row);
    paint_between(samples, middle + 1, end, id, after, row);
  }

  const Scores& scores_;
  const MapTaps& taps_;
  size_t classes_;
  std::vector<int32_t> best_;
  std::vector<Interval> across_;

  std::vector<Cell> mixed_;
  std::vector<int> columns_;
  std::vector<float> corners_;
  std::vector<float> line_;
  std::vector<int> winners_;
  std::vector<float> pixel_;
};

}  // namespace

template <class Id>
void best_classes(const Scores& scores, const MapTaps& taps, Id* ids) {
  Painter<Id> painter(scores, taps);
  for (const Interval& rows : intervals_of(taps.y)) painter.paint(rows, ids);
}

template void best_classes(const Scores& scores, const MapTaps& taps, uint8_t* ids);
template void best_classes(const Scores& scores, const MapTaps& taps, int32_t* ids);

}  // namespace inferry
