#include "result_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <nlohmann/json.hpp>

#include "inferry/error.hpp"

namespace inferry::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

std::string last_failure() { return std::generic_category().message(errno); }

/// What a kill leaves of a line, or the zeros that a power cut may.
bool is_torn(std::string_view text) {
  constexpr std::string_view kStart = R"({"source":)";
  return !text.ends_with('\n') &&
         (text.starts_with(kStart) || kStart.starts_with(text) || text.starts_with('\0'));
}

}  // namespace

ResultFile::ResultFile(fs::path file, IfThere if_there)
    : file_(std::move(file)), is_reading_(if_there == IfThere::resume) {
  constexpr int kFlags = O_RDWR | O_APPEND | O_CLOEXEC;
  int descriptor = open(file_.c_str(), kFlags | O_CREAT | O_EXCL, 0666);
  const bool is_new = descriptor >= 0;
  if (!is_new && errno == EEXIST) {
    if (!fs::is_regular_file(file_)) fail("it is not a plain file; --json prints the same lines");
    if (if_there == IfThere::refuse)
      fail("it exists; add --resume to carry on, or --overwrite to replace it");
    descriptor = open(file_.c_str(), kFlags);
  }
  if (descriptor >= 0) stream_.reset(fdopen(descriptor, "r"));
  if (!stream_) fail(last_failure());
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail("another run is writing to it");
  is_new_ = is_new;
}

ResultFile::~ResultFile() {
  std::error_code ignored;
  if (is_new_ && !is_writing_) fs::remove(file_, ignored);
}

void ResultFile::fail(const std::string& why) const {
  throw Error(ErrorCode::invalid_argument, std::format("--out {}: {}", file_.string(), why));
}

/// The same for a path that is typed another way, or that JSON could not hold exactly.
std::string ResultFile::key_of(const std::string& source) const {
  return Json((working_folder_ / source).lexically_normal().string())
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<ResultFile::Line> ResultFile::read_line() {
  while (is_reading_) {
    char* buffer = nullptr;
    size_t capacity = 0;
    const ssize_t length = getline(&buffer, &capacity, stream_.get());
    const std::unique_ptr<char, void (*)(void*)> owner(buffer, std::free);
    if (length < 0 && std::feof(stream_.get()) == 0) fail(last_failure());
    const std::string_view text(buffer, std::max<ssize_t>(length, 0));
    if (is_torn(text)) break;
    ++lines_read_;
    whole_bytes_ += length;
    if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) continue;
    const Json line = Json::parse(text, nullptr, false);
    if (!text.ends_with('\n') || !line.is_object() || !line.value("source", Json()).is_string())
      fail(std::format("line {} is not a result, so the run cannot be resumed", lines_read_));
    return Line{key_of(line["source"]), line.contains("error")};
  }
  is_reading_ = false;
  return std::nullopt;
}

bool ResultFile::claim(const std::string& source) {
  if (!is_reading_ && out_of_order_.empty()) return false;
  const std::string key = key_of(source);
  std::optional<Line> line = read_line();
  if (!line || line->key != key) {
    for (; line; line = read_line()) out_of_order_.emplace(std::move(line->key), line->has_failed);
    const auto found = out_of_order_.extract(key);
    if (!found) return false;
    line = Line{key, found.mapped()};
  }
  earlier_failures_ += line->has_failed ? 1 : 0;
  return true;
}

void ResultFile::add(const std::string& json) {
  const int descriptor = fileno(stream_.get());
  if (!is_writing_ && ftruncate(descriptor, whole_bytes_) != 0) fail(last_failure());
  is_writing_ = true;
  // In one piece, and past any buffer, so that a kill loses nothing that was answered.
  const std::string line = json + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (written < 0) fail(last_failure());
    rest.remove_prefix(written);
  }
}

}  // namespace inferry::cli
