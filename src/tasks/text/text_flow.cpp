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
// A line that was turned and reads worse than this is tried as it was, too.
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
};

struct TextReader {
  TextStages stages;
  Limits limits;
  double score;

  Picture cut(const Page& page, Line& line) const {
    line.pixels = cut_out(page.pixels, line.read.line.polygon, limits);
    const Shape& shape = line.pixels.shape();
    if (stages.finder != nullptr &&
        static_cast<double>(shape[0]) >= kColumnRatio * static_cast<double>(shape[1])) {
      line.pixels = line.pixels.permute({1, 0, 2}).flip(0);
      line.quarter_turns = 1;
    }
    return line.pixels;
  }

  /// Keeps the reading if it is the line's best so far.
  Request::Run recognize(Line& line, std::function<Picture()> picture, bool is_turned) const {
    return {.stage = stages.recognizer,
            .picture = std::move(picture),
            .then = [this, &line, is_turned](Result&& answer) {
              TextLine& best = line.read.line;
              if (!answer.lines.empty() && answer.lines[0].score > best.score) {
                best.text = std::move(answer.lines[0].text);
                best.score = answer.lines[0].score;
                line.read.quarter_turns = line.quarter_turns + (is_turned ? 2 : 0);
              }
              const Tensor pixels = std::exchange(line.pixels, {});
              if (!is_turned || best.score >= kSureOfText) return Runs();
              return Runs{recognize(line, [pixels] { return Picture(pixels); }, false)};
            }};
  }

  Request::Run first_run(const Page& page, Line& line,
                         std::function<void()> before = nullptr) const {
    const auto picture = [this, &page, &line, before = std::move(before)] {
      if (before) before();
      return cut(page, line);
    };
    if (stages.orienter == nullptr) return recognize(line, picture, false);
    return {.stage = stages.orienter, .picture = picture, .then = [this, &line](Result&& answer) {
              const bool is_turned =
                  answer.classes[0].id == 1 && answer.classes[0].score > kSureOfTurn;
              const Tensor pixels = is_turned ? line.pixels.flip(0).flip(1) : line.pixels;
              return Runs{recognize(line, [pixels] { return Picture(pixels); }, is_turned)};
            }};
  }

  Runs read_lines(Page& page, std::vector<TextLine> found) const {
    for (TextLine& line : found) page.lines.push_back({.read = {std::move(line)}});
    Runs runs;
    if (stages.recognizer == nullptr) return runs;
    for (Line& line : page.lines) {
      line.read.line.score = 0;
      runs.push_back(first_run(page, line));
    }
    return runs;
  }

  void finish(Page& page, Request& request) const {
    const double least = request.selection().score.value_or(score);
    std::vector<ReadLine> kept;
    for (Line& line : page.lines) {
      if (line.read.line.score > least) kept.push_back(std::move(line.read));
    }
    request.result().task = Task::ocr;
    request.result().lines = in_reading_order(std::move(kept));
  }

  std::shared_ptr<Job> operator()(Request& request) const {
    const auto page = std::make_shared<Page>();
    const auto open = [this, &page = *page, &request] {
      page.pixels = decode_with_contrast(request.picture(), limits);
    };
    // The request holds this, and so the page, until every run has ended.
    const auto last = [this, page, &request] { finish(*page, request); };
    if (stages.finder != nullptr) {
      return request.begin(
          {.stage = stages.finder,
           .picture =
               [open, &page = *page] {
                 open();
                 return Picture(page.pixels);
               },
           .then = [this, &page = *page](
                       Result&& found) { return read_lines(page, std::move(found.lines)); }},
          last);
    }
    // Without a finder, the whole picture is one line.
    Line& line = page->lines.emplace_back();
    return request.begin(
        first_run(*page, line,
                  [open, &page = *page, &line] {
                    open();
                    const auto height = static_cast<double>(page.pixels.shape()[0]);
                    const auto width = static_cast<double>(page.pixels.shape()[1]);
                    line.read.line.polygon = {{0, 0}, {width, 0}, {width, height}, {0, height}};
                  }),
        last);
  }
};

}  // namespace

Flow text_flow(const ModelSpec& spec, Stages& stages) {
  return TextReader{load_text_stages(spec, stages), stages.options().limits,
                    spec.postprocess.score.value_or(0.5)};
}

}  // namespace inferry
