#include <algorithm>
#include <utility>

#include "tasks/crop.hpp"
#include "tasks/text/backdrop.hpp"
#include "tasks/text/order.hpp"
#include "tasks/text/parts.hpp"

namespace inferry {
namespace {

using Runs = std::vector<Request::Run>;

// As in PaddleOCR: a crop this much higher than wide is a column, and the orienter must be this
// sure to have a line turned.
constexpr double kColumnRatio = 1.5;
constexpr float kSureOfTurn = 0.9F;
// A line that was turned and reads worse than this is tried as it was, too. A whole picture that
// reads better is one line.
constexpr float kSureOfText = 0.9F;

/// A line between its runs, which come one after another.
struct Line {
  ReadLine read;
  Tensor pixels{};  // Straight, and lying if it is a column.
  int quarter_turns = 0;
};

struct Page {
  Tensor pixels;
  std::vector<Line> lines;
  std::optional<Line> whole;  // If the picture may be just one line.

  Size size() const {
    return {static_cast<int>(pixels.shape()[0]), static_cast<int>(pixels.shape()[1])};
  }
};

/// A finder is trained on pages, and breaks up or misses a line that fills the picture.
bool may_be_one_line(Size size, std::span<const TextLine> found) {
  constexpr int kHighestUnseenLine = 64;
  if (size.width < 2 * size.height) return false;
  double covered = 0;
  for (const TextLine& line : found) {
    if (2 * distance(line.polygon[0], line.polygon[3]) < size.height) return false;
    covered += distance(line.polygon[0], line.polygon[1]);
  }
  return found.empty() ? size.height <= kHighestUnseenLine : 2 * covered > size.width;
}

struct TextReader {
  TextStages stages;
  Limits limits;
  double score;

  Picture cut(const Page& page, Line& line) const {
    auto& polygon = line.read.line.polygon;
    if (polygon.empty()) {
      polygon = corners_of(page.size());
      return line.pixels = page.pixels;
    }
    line.pixels = cut_out(page.pixels, polygon, limits);
    const Shape& shape = line.pixels.shape();
    if (static_cast<double>(shape[0]) >= kColumnRatio * static_cast<double>(shape[1])) {
      line.pixels = line.pixels.permute({1, 0, 2}).flip(0);
      line.quarter_turns = 1;
    }
    return line.pixels;
  }

  /// Keeps the reading if it is the line's best so far.
  Request::Run recognize(Line& line, std::function<Picture()> picture, bool is_turned) const {
    const auto keep = [this, &line, is_turned](Result&& answer) {
      TextLine& best = line.read.line;
      if (!answer.lines.empty() && answer.lines[0].score > best.score) {
        best.text = std::move(answer.lines[0].text);
        best.score = answer.lines[0].score;
        line.read.quarter_turns = line.quarter_turns + (is_turned ? 2 : 0);
      }
      const Tensor pixels = std::exchange(line.pixels, {});
      if (!is_turned || best.score >= kSureOfText) return Runs();
      return Runs{recognize(line, [pixels] { return Picture(pixels); }, false)};
    };
    return {stages.recognizer, std::move(picture), keep};
  }

  Request::Run read(Line& line, std::function<Picture()> picture) const {
    if (stages.orienter == nullptr) return recognize(line, std::move(picture), false);
    const auto turn = [this, &line](Result&& answer) {
      const bool is_turned = answer.classes[0].id == 1 && answer.classes[0].score > kSureOfTurn;
      const Tensor pixels = is_turned ? line.pixels.flip(0).flip(1) : line.pixels;
      return Runs{recognize(line, [pixels] { return Picture(pixels); }, is_turned)};
    };
    return {stages.orienter, std::move(picture), turn};
  }

  Runs read_lines(Page& page, std::vector<TextLine> found) const {
    Runs runs;
    const auto add_run = [&](Line& line) {
      line.read.line.score = 0;
      runs.push_back(read(line, [this, &page, &line] { return cut(page, line); }));
    };
    const bool can_read = stages.recognizer != nullptr;
    if (can_read && may_be_one_line(page.size(), found)) add_run(page.whole.emplace());
    for (TextLine& line : found) page.lines.push_back({.read = {std::move(line)}});
    if (can_read) std::ranges::for_each(page.lines, add_run);
    return runs;
  }

  void finish(Page& page, Request& request) const {
    if (page.whole && (stages.finder == nullptr || page.whole->read.line.score >= kSureOfText))
      page.lines = {*page.whole};
    const double least = request.selection().score.value_or(score);
    std::vector<ReadLine> kept;
    for (Line& line : page.lines) {
      if (line.read.line.score > least) kept.push_back(std::move(line.read));
    }
    request.result().task = Task::ocr;
    request.result().lines = in_reading_order(std::move(kept));
  }

  std::shared_ptr<Job> operator()(Request& request) const {
    const auto held = std::make_shared<Page>();
    // The request holds this, and so the page, until every run has ended.
    const auto last = [this, held, &request] { finish(*held, request); };
    Page& page = *held;
    const auto open = [this, &page, &request] {
      page.pixels = decode_with_contrast(request.picture(), limits);
      return page.whole ? cut(page, *page.whole) : Picture(page.pixels);
    };
    if (stages.finder == nullptr) return request.begin(read(page.whole.emplace(), open), last);
    const auto then = [this, &page](Result&& found) {
      return read_lines(page, std::move(found.lines));
    };
    return request.begin({stages.finder, open, then}, last);
  }
};

}  // namespace

Flow text_flow(const ModelSpec& spec, Stages& stages) {
  return TextReader{load_text_stages(spec, stages), stages.options().limits,
                    spec.postprocess.score.value_or(0.5)};
}

}  // namespace inferry
