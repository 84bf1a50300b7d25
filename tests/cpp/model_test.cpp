#include <fstream>
#include <thread>

#include "support.hpp"

namespace inferry::test {
namespace {

/// Gives the one pixel of each picture as its logits, in plain C++ that the sanitizers can follow.
class PixelEngine final : public Engine {
  struct Pixel final : Network {
    Pixel() { inputs = {{"x"}}; }
    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      results = {{given[0].reshape({-1, 3}).clone(), "y"}};
    }
  };

  std::vector<std::string> formats() const override { return {"pixel"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& /*source*/,
                                const LoadOptions& /*options*/) override {
    return std::make_unique<Pixel>();
  }
};

TEST(Model, ServesListsStreamsAndSingleCallsFromManyThreads) {
  register_engine("pixel", std::make_shared<PixelEngine>());
  ModelSpec spec =
      parse_spec("task: classify\nlabels: [red, green, blue]\npreprocess: [resize: {size: 1}]",
                 "inferry.yaml");
  spec.model = testing::TempDir() + "inferry_test.pixel";
  std::ofstream(spec.model) << "any";
  const Model model(spec, {.engine = "pixel", .threads = 3, .batch_size = 2});
  std::vector<Picture> pictures;
  for (int i = 0; i < 300; ++i) {
    const Tensor pixel = Tensor::zeros({1, 1, 3}, DType::uint8);
    pixel.values<uint8_t>()[i % 3] = 200;
    pictures.emplace_back(pixel);
  }
  const auto expect_right = [&](const Result& result, size_t i) {
    EXPECT_EQ(result.classes.at(0).label, spec.labels[i % 3]);
  };

  const std::jthread single([&] {
    for (size_t i = 0; i < pictures.size(); ++i) expect_right(model(pictures[i]), i);
  });
  const std::jthread list([&] {
    const auto results = model(pictures);
    for (size_t i = 0; i < pictures.size(); ++i) expect_right(results[i], i);
  });
  size_t taken = 0;
  ResultStream endless = model.stream([&] { return pictures[taken++ % pictures.size()]; });
  for (size_t i = 0; i < 500; ++i) expect_right(endless.next().value_or(Result()), i);
}

}  // namespace
}  // namespace inferry::test
