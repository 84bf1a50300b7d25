// Every head and flow on outputs that no sane network would give, for the sanitizers to watch.

#include <bit>
#include <cmath>
#include <filesystem>
#include <format>
#include <fstream>

#include "support.hpp"

namespace inferry::test {
namespace {

namespace fs = std::filesystem;

/// Its file lists the outputs' shapes, each ended by a 0. Their values follow from the picture.
class NoiseEngine final : public Engine {
  struct Noise final : Network {
    explicit Noise(const fs::path& file) : shapes(1) {
      inputs = {{"x"}};
      std::ifstream sizes(file);
      for (int64_t size = 0; sizes >> size;)
        size > 0 ? shapes.back().push_back(size) : shapes.push_back({});
      shapes.pop_back();
    }

    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      constexpr std::array kWild = {NAN, INFINITY, -INFINITY, 1e30F, -1e30F, 0.F, 1e-30F};
      Random random(std::bit_cast<unsigned>(*given[0].data<const float>()));
      const int wild_share = random.between(0, 1) * random.between(0, 30);
      const float step = random.between(0, 1) == 0 ? 0.001F : 0.06F;
      results.clear();
      for (const Shape& shape : shapes) {
        const Tensor output = Tensor::empty(shape, DType::float32);
        for (float& value : output.values<float>()) {
          value = random.between(1, 100) <= wild_share
                      ? kWild.at(random.between(0, kWild.size() - 1))
                      : step * static_cast<float>(random.between(-200, 1000));
        }
        results.push_back({output, "y" + std::to_string(results.size())});
      }
    }

    std::vector<Shape> shapes;
  };

  std::vector<std::string> formats() const override { return {"noise"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& source,
                                const LoadOptions& /*options*/) override {
    return std::make_unique<Noise>(source.path);
  }
};

class Heads : public testing::Test {
 protected:
  Heads() {
    register_engine("noise", std::make_shared<NoiseEngine>());
    fs::remove_all(root_);
  }

  fs::path folder(const std::string& name, const std::string& config, const std::string& shapes) {
    fs::create_directories(root_ / name);
    std::ofstream file(root_ / name / "inferry.yaml");
    file << config;
    if (shapes.empty()) return root_ / name;
    std::ofstream(root_ / name / "model.noise") << shapes;
    file << "\nmodel: model.noise\npreprocess: [letterbox: {size: 32, align: top_left}]";
    return root_ / name;
  }

  /// Returns how many things it found in all.
  static size_t try_pictures(const fs::path& folder) {
    const Model model = load(folder, {.engine = "noise", .threads = 3});
    Random random(1);
    std::vector<Picture> pictures;
    for (int i = 0; i < 60; ++i) {
      const Size size = random.size(70);
      pictures.emplace_back(random.noise({size.height, size.width, 3}));
    }
    size_t found = 0;
    const std::vector<Result> results = model(pictures);
    for (size_t i = 0; i < results.size(); ++i) {
      const Result& result = results[i];
      for (const Object& object : result.objects) {
        EXPECT_TRUE(object.box.x1 >= 0 && object.box.x2 <= static_cast<float>(result.width));
        EXPECT_TRUE(object.box.y1 >= 0 && object.box.y2 <= static_cast<float>(result.height));
        for (const Point corner : object.polygon) EXPECT_TRUE(std::isfinite(corner.x + corner.y));
      }
      if (result.error) continue;
      EXPECT_EQ(result.to_json(), model(pictures[i]).to_json());
      found += result.objects.size() + result.segments.size() + result.lines.size() +
               result.embedding.size() + (result.map ? 1 : 0);
    }
    return found;
  }

 private:
  fs::path root_ = fs::path(testing::TempDir()) / "inferry_heads" /
                   testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(Heads, SurviveAnyValues) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"detect", "head: yolo", "1 7 21 0"},
      {"detect", "head: yolo", "1 11 21 0  1 4 8 8 0"},
      {"detect", "head: yolo, keypoints: 2", "1 11 21 0"},
      {"detect", "head: yolo, rotated: true", "1 8 21 0"},
      {"detect", "head: yolov5", "1 63 8 0"},
      {"detect", "head: yolox", "1 21 8 0"},
      {"detect", "head: rows", "1 9 10 0  1 4 8 8 0"},
      {"detect", "head: boxes, activation: softmax", "1 9 4 0  1 9 3 0"},
      {"detect", "head: detr, activation: softmax", "1 9 3 0  1 9 4 0"},
      {"detect", "head: detr", "1 9 6 0"},
      {"detect", "head: paddle", "5 6 0  1 0"},
      {"detect", "head: picodet", "1 16 3 0  1 16 32 0"},
      {"segment", "", "1 5 9 9 0"},
      {"segment", "", "1 300 4 4 0"},
      {"dense", "filter: bicubic", "1 9 9 0"},
      {"embed", "normalize: true", "1 5 8 0"},
      {"ocr", "head: db, score: 0, threshold: 0.6, box_score: 0", "1 1 32 32 0"}};
  for (const auto& [task, settings, shapes] : cases) {
    SCOPED_TRACE(settings);
    EXPECT_GT(try_pictures(folder(
                  "one", std::format("task: {}\npostprocess: {{{}}}", task, settings), shapes)),
              0);
  }
}

TEST_F(Heads, ChainsGiveTheSameAloneAndUnderLoad) {
  folder("boxes", "task: detect\npostprocess: {head: yolo, rotated: true, max_objects: 3}",
         "1 8 21 0");
  folder("kinds", "task: classify", "1 2 0");
  folder("map", "task: ocr\npostprocess: {head: db, box_score: 0}", "1 1 32 32 0");
  folder("letters", "task: ocr\nlabels: [a, b]\npostprocess: {head: ctc}", "1 6 4 0");
  EXPECT_GT(try_pictures(folder("chain", "{detect: ../boxes, classify: ../kinds}", "")), 0);
  EXPECT_GT(try_pictures(folder("text", "{detect: ../map, recognize: ../letters}", "")), 0);
}

}  // namespace
}  // namespace inferry::test
