#include <fstream>

#include "fuzz/targets.hpp"
#include "support.hpp"

namespace inferry::test {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<uint8_t>;

/// The small files below a folder of the shared data, if there is any.
std::vector<Bytes> shared_files(const char* folder) {
  constexpr uintmax_t kLargest = 60'000;
  const char* data = std::getenv("INFERRY_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  std::vector<Bytes> files;
  if (data == nullptr) return files;
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(data) / folder)) {
    if (!entry.is_regular_file() || entry.file_size() > kLargest) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return files;
}

/// Counts how many changed copies are accepted and refused. Anything else ends the test.
std::pair<int, int> try_mutations(const std::vector<Bytes>& files, int copies,
                                  bool (*target)(std::span<const uint8_t>)) {
  std::pair<int, int> counts;
  for (const Bytes& file : files) {
    Random random(static_cast<unsigned>(file.size()));
    const int last = static_cast<int>(file.size()) - 1;
    for (int copy = 0; copy < copies; ++copy) {
      Bytes changed(file.begin(),
                    copy % 5 == 4 ? file.begin() + random.between(1, last) : file.end());
      for (int i = copy % 3; i > 0; --i) {
        const int reach = copy % 2 == 0 ? 200 : last;
        changed[random.between(0, reach) % changed.size()] =
            copy % 4 < 2 ? file[random.between(0, last)]
                         : static_cast<uint8_t>(random.between(0, 255));
      }
      ++(target(changed) ? counts.first : counts.second);
    }
  }
  return counts;
}

TEST(Mutations, OfPicturesAreDecodedOrRefused) {
  auto files = shared_files("formats");
  files.push_back(jpeg_of(Random(0).noise({50, 70, 3}), 6));
  const auto [accepted, refused] = try_mutations(files, 20, fuzz::picture);
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

TEST(Mutations, OfConfigsAreReadOrRefused) {
  auto files = shared_files("configs");
  const std::string_view own =
      "task: classify\npreprocess:\n- resize: {short: 25, max: 30}\n- warp: {matrix: [1, 0, 2, 0, "
      "1, 3], size: 9}\n- pad: {stride: 4}\n";
  files.emplace_back(own.begin(), own.end());
  const auto [accepted, refused] = try_mutations(files, 40, fuzz::config);
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace inferry::test
