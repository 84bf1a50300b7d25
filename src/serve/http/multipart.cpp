#include "serve/http/multipart.hpp"

#include <cstring>

#include "core/words.hpp"

namespace inferry::serve::http {
namespace {

constexpr size_t kLongestBoundary = 70;
constexpr size_t kLongestPartHead = 8192;

/// The value of `; name=value` or `; name="value"` in a field.
std::optional<std::string> attribute(std::string_view field, std::string_view name) {
  take_until(field, ";");
  while (!field.empty()) {
    const std::string key = lowercase(trimmed(take_until(field, "=")));
    std::string value;
    if (field.starts_with('"')) {
      for (field.remove_prefix(1); !field.empty() && field[0] != '"'; field.remove_prefix(1)) {
        if (field.starts_with("\\\"")) field.remove_prefix(1);
        value += field[0];
      }
      take_until(field, ";");
    } else {
      value = trimmed(take_until(field, ";"));
    }
    if (key == name) return value;
  }
  return std::nullopt;
}

std::string_view disposition_of(std::string_view head) {
  while (!head.empty()) {
    std::string_view line = take_until(head, "\r\n");
    if (lowercase(take_until(line, ":")) == "content-disposition") return line;
  }
  return {};
}

/// As `take_until`, in linear time whatever the bytes, and the delimiter must be there.
std::string_view take_part(std::string_view& rest, std::string_view delimiter) {
  const void* found =
      rest.empty() ? nullptr : memmem(rest.data(), rest.size(), delimiter.data(), delimiter.size());
  if (found == nullptr) reject("the multipart body is cut off, or has another boundary");
  const std::string_view part = rest.substr(0, static_cast<const char*>(found) - &rest.front());
  rest.remove_prefix(part.size() + delimiter.size());
  return part;
}

}  // namespace

void read_form(std::string_view content_type, const SharedBody& body, int most_pictures,
               Request& request) {
  const std::string boundary = attribute(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    reject("multipart/form-data needs a boundary of 1 to {} characters", kLongestBoundary);
  const std::string delimiter = "\r\n--" + boundary;
  std::string_view rest = body->bytes();
  take_part(rest, std::string_view(delimiter).substr(2));
  auto& pictures = request.inputs.emplace_back().pictures;
  while (!rest.starts_with("--")) {
    std::string_view content = take_part(rest, delimiter);
    const std::string_view head = take_part(content, "\r\n\r\n");
    if (head.size() > kLongestPartHead) reject("a part's head is over {} bytes", kLongestPartHead);
    const auto name = attribute(disposition_of(head), "name");
    const auto file = attribute(disposition_of(head), "filename");
    if (!file && request.set(name.value_or(""), trimmed(content))) continue;
    // Other fields are text, and are ignored like any unknown parameter.
    if (!file && content.find('\0') == std::string_view::npos) continue;
    pictures.push_back(picture_of(content, body, file.value_or("")));
    check_picture_count(std::ssize(pictures), most_pictures);
  }
  if (pictures.empty()) reject("the form has no file; with curl, write -F image=@cat.jpg");
}

}  // namespace inferry::serve::http
