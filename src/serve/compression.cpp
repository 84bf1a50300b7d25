#include "serve/compression.hpp"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <array>

#include "core/words.hpp"
#include "serve/refusal.hpp"

namespace inferry::serve {

std::optional<Coding> parse_coding(std::string_view name) {
  const std::string lower = lowercase(trimmed(name));
  if (lower.empty() || lower == "identity") return Coding::identity;
  if (lower == "gzip") return Coding::gzip;
  if (lower == "deflate") return Coding::deflate;
  return std::nullopt;
}

void inflate_into(std::string_view stream, Body& body) {
  constexpr int kEitherHeader = MAX_WBITS + 32;
  z_stream state{};
  if (inflateInit2(&state, kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&state, inflateEnd);
  state.next_in = reinterpret_cast<const Bytef*>(stream.data());
  state.avail_in = static_cast<uInt>(stream.size());
  std::array<char, 1 << 16> block;
  for (int status = Z_OK; status != Z_STREAM_END || state.avail_in > 0;) {
    // A gzip file may be several, end to end.
    if (status == Z_STREAM_END) inflateReset(&state);
    state.next_out = reinterpret_cast<Bytef*>(block.data());
    state.avail_out = block.size();
    status = inflate(&state, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      reject("the compressed request is damaged or cut off");
    body.append({block.data(), block.size() - state.avail_out});
  }
}

std::string compressed(std::string_view bytes, Coding coding) {
  thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>
      fastest(libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!fastest) throw std::bad_alloc();
  std::string stream(libdeflate_gzip_compress_bound(fastest.get(), bytes.size()), '\0');
  const auto compress =
      coding == Coding::gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  stream.resize(compress(fastest.get(), bytes.data(), bytes.size(), stream.data(), stream.size()));
  return stream;
}

}  // namespace inferry::serve
