#include "tasks/labels.hpp"

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace inferry {

int64_t named_labels(const ModelSpec& spec) {
  return std::ssize(spec.labels) - std::ranges::count(spec.labels, "");
}

bool Labels::fit(const ModelSpec& spec, int64_t classes) {
  return !spec.labels.empty() &&
         (std::ssize(spec.labels) == classes || named_labels(spec) == classes);
}

Labels::Labels(const ModelSpec& spec, int64_t classes) : names_(spec.labels) {
  if (!names_.empty() && !fit(spec, classes)) {
    fail(ErrorCode::invalid_model, "it has {} classes, but {} has {} labels", classes,
         (spec.labels_file.empty() ? spec.config : spec.labels_file).native(), named_labels(spec));
  }
  // A blank line is a class without a name only if the count needs it to be.
  if (std::ssize(names_) != classes) std::erase(names_, "");
}

std::string Labels::operator[](int id) const {
  if (names_.empty()) return std::to_string(id);
  if (id < 0 || id >= std::ssize(names_)) {
    fail(ErrorCode::invalid_model, "the network gave class {}, but there are {} labels", id,
         names_.size());
  }
  return names_[id].empty() ? std::to_string(id) : names_[id];
}

std::vector<int> Labels::ids_of(std::span<const std::string> wanted) const {
  std::vector<int> ids;
  for (const std::string& word : wanted) {
    const size_t before = ids.size();
    const std::string name = lowercase(trimmed(word));
    for (int id = 0; id < std::ssize(names_); ++id) {
      if (lowercase(names_[id]) == name) ids.push_back(id);
    }
    if (ids.size() > before) continue;
    int id = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data(), end, id).ptr != end || id < 0 ||
        (!names_.empty() && id >= std::ssize(names_))) {
      fail(ErrorCode::invalid_argument, "{}",
           names_.empty()
               ? std::format("the model has no labels, so '{}' must be an id", word)
               : unknown_word("class", word,
                              std::vector<std::string_view>(names_.begin(), names_.end())));
    }
    ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace inferry
