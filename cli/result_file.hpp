#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace inferry::cli {

/// The file of --out: a line of JSON for each picture, from one run at a time.
class ResultFile {
 public:
  enum class IfThere { refuse, resume, overwrite };

  /// Changes nothing that is there until the first `add`.
  ResultFile(std::filesystem::path file, IfThere if_there);
  /// Removes a file that it made and never added to.
  ~ResultFile();
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;

  /// Whether an earlier run left a line for this picture that no earlier call has claimed. It
  /// holds no list of them for as long as the pictures come in the file's order.
  bool claim(const std::string& source);
  /// Of the claimed lines.
  int64_t earlier_failures() const { return earlier_failures_; }
  void add(const std::string& json);

 private:
  struct Line {
    std::string key;
    bool has_failed;
  };

  std::optional<Line> read_line();
  std::string key_of(const std::string& source) const;
  [[noreturn]] void fail(const std::string& why) const;

  std::filesystem::path file_;
  std::filesystem::path working_folder_ = std::filesystem::current_path();
  std::unique_ptr<FILE, int (*)(FILE*)> stream_{nullptr, std::fclose};
  bool is_new_ = false;
  bool is_reading_;
  bool is_writing_ = false;
  int64_t lines_read_ = 0;
  int64_t whole_bytes_ = 0;
  int64_t earlier_failures_ = 0;
  std::unordered_multimap<std::string, bool> out_of_order_;
};

}  // namespace inferry::cli
