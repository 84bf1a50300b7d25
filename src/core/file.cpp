#include "core/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <limits>
#include <system_error>

#include "core/buffer.hpp"
#include "core/fail.hpp"

namespace inferry {
namespace {

// Past this size a file is mapped, so that refusing it by its header costs no long read.
constexpr size_t kMappedFrom = size_t{64} << 20;
constexpr size_t kFirstPipeRead = size_t{1} << 20;

[[noreturn]] void fail_with_errno() {
  throw Error(errno == ENOENT ? ErrorCode::not_found : ErrorCode::invalid_argument,
              std::generic_category().message(errno));
}

class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_with_errno();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

void check_size(size_t size, int64_t max_bytes) {
  if (std::cmp_greater(size, max_bytes)) {
    fail(ErrorCode::limit_exceeded, "the file is larger than the limit of {} bytes", max_bytes);
  }
}

SharedBytes map_whole(const OpenFile& file, size_t size) {
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (data == MAP_FAILED) fail_with_errno();
  return {.bytes = {static_cast<const uint8_t*>(data), size},
          .owner = std::shared_ptr<void>(data, [size](void* mapped) { munmap(mapped, size); })};
}

SharedBytes read_to_end(const OpenFile& file, size_t capacity, int64_t max_bytes) {
  auto buffer = std::make_shared<Buffer>(capacity);
  size_t size = 0;
  while (true) {
    const ssize_t count = read(file.descriptor(), buffer->data() + size, buffer->size() - size);
    if (count == 0) return {.bytes = {buffer->data(), size}, .owner = buffer};
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno();
    size += static_cast<size_t>(count);
    check_size(size, max_bytes);
    if (size == buffer->size()) {
      Buffer larger(size * 2);
      std::memcpy(larger.data(), buffer->data(), size);
      *buffer = std::move(larger);
    }
  }
}

SharedBytes load(const std::filesystem::path& path, int64_t max_bytes, size_t mapped_from) {
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, "the path holds a NUL character");
  }
  const OpenFile file(path);
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) return read_to_end(file, kFirstPipeRead, max_bytes);
  const auto size = static_cast<size_t>(status.st_size);
  check_size(size, max_bytes);
  return size >= mapped_from ? map_whole(file, size) : read_to_end(file, size + 1, max_bytes);
}

}  // namespace

SharedBytes read_file(const std::filesystem::path& path, int64_t max_bytes) {
  return load(path, max_bytes, kMappedFrom);
}

SharedBytes map_file(const std::filesystem::path& path) {
  return load(path, std::numeric_limits<int64_t>::max(), 1);
}

size_t content_hash(const std::filesystem::path& path) {
  return about(path.native(), [&] { return std::hash<std::string_view>()(map_file(path).text()); });
}

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

}  // namespace inferry
