#include "progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "inputs.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

// A run that is over sooner needs no bar.
constexpr std::chrono::milliseconds kFirstWait{500};
constexpr std::chrono::milliseconds kBetweenDrawings{100};

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string clock_text(int64_t seconds) {
  if (seconds < 3600) return std::format("{}:{:02}", seconds / 60, seconds % 60);
  return std::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

Progress::Progress(std::vector<std::string> inputs, const std::string& not_in)
    : is_shown_(isatty(STDERR_FILENO) != 0), next_drawing_(Clock::now() + kFirstWait) {
  if (!is_shown_) return;
  counter_ =
      std::jthread([this, not_in, inputs = std::move(inputs)](const std::stop_token& stop) mutable {
        auto count = static_cast<int64_t>(std::erase(inputs, "-"));
        Inputs pictures(inputs, [&](const std::filesystem::path& path) {
          std::error_code ignored;
          return !not_in.empty() && std::filesystem::equivalent(path, not_in, ignored);
        });
        while (!stop.stop_requested() && pictures.next()) ++count;
        total_ = count;
      });
}

Progress::~Progress() { show_status(""); }

void Progress::add_answer() {
  if (!is_shown_) return;
  const auto now = Clock::now();
  if (++answered_ == 1) first_answer_ = now;
  if (answered_ == 1 || now < next_drawing_) return;
  next_drawing_ = now + kBetweenDrawings;
  show_status(line(now));
}

std::string Progress::line(Clock::time_point now) const {
  const double rate = static_cast<double>(answered_ - 1) /
                      std::chrono::duration<double>(now - first_answer_).count();
  const std::string speed = std::format("{:.{}f}/s", rate, rate < 100 ? 1 : 0);
  const int64_t done = answered_ + skipped_;
  if (total_ == 0) return std::format("{}  {}", done, speed);
  const int64_t total = std::max<int64_t>(total_, done);
  std::string text = std::format("{} of {}  {}  {} left", done, total, speed,
                                 clock_text(std::lround(static_cast<double>(total - done) / rate)));
  // A line that wrapped could not be drawn over.
  const int64_t width = terminal_width() - 1;
  const int64_t cells = std::min<int64_t>(width - std::ssize(text) - 3, 40);
  if (cells < 5) return text.substr(0, width);
  return std::format("[{:<{}}] {}", std::string(cells * done / total, '#'), cells, text);
}

}  // namespace inferry::cli
