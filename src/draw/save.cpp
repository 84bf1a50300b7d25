#include <cerrno>
#include <cstdio>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "inferry/draw.hpp"

namespace inferry {
namespace {

std::vector<uint8_t> encode_as(const Tensor& pixels, const std::filesystem::path& file) {
  const std::string extension = lowercase(file.extension().native());
  if (extension == ".png") return encode_png(pixels);
  if (extension == ".jpg" || extension == ".jpeg") return encode_jpeg(pixels);
  fail(ErrorCode::unsupported, "the name must end in .png, .jpg or .jpeg");
}

[[noreturn]] void fail_to_write(int cause) {
  fail(cause == ENOENT ? ErrorCode::not_found : ErrorCode::invalid_argument, "cannot write it: {}",
       std::generic_category().message(cause));
}

}  // namespace

void save(const Tensor& pixels, const std::filesystem::path& file, Existing existing) {
  about(file.native(), [&] {
    if (file.native().find('\0') != std::string::npos) fail_to_write(EINVAL);
    const std::vector<uint8_t> bytes = encode_as(pixels, file);
    std::FILE* stream = std::fopen(file.c_str(), existing == Existing::replace ? "we" : "wxe");
    if (stream == nullptr) fail_to_write(errno);
    const bool is_written = std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size();
    if (std::fclose(stream) == 0 && is_written) return;
    const int cause = errno;
    if (existing == Existing::refuse) std::remove(file.c_str());
    fail_to_write(cause);
  });
}

}  // namespace inferry
