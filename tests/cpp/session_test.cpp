#include "probe_engine.hpp"
#include "support.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): ONNX Runtime leaks a few bytes as it starts.
extern "C" INFERRY_API const char* __lsan_default_suppressions() { return "leak:cpuinfo_"; }

namespace inferry::test {
namespace {

/// A protobuf field that holds fewer than 128 bytes.
std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(contents.size())} +
         contents;
}

/// An ONNX file for y = GlobalAveragePool(x), of x as float [n, 3, h, w].
std::string channel_means() {
  const auto value = [](const std::string& name, const std::string& height,
                        const std::string& width) {
    const std::string shape =
        field(1, field(2, "n")) + field(1, "\x08\x03") + field(1, height) + field(1, width);
    return field(1, name) + field(2, field(1, "\x08\x01" + field(2, shape)));
  };
  const std::string node = field(1, "x") + field(2, "y") + field(4, "GlobalAveragePool");
  const std::string graph = field(1, node) + field(2, "g") +
                            field(11, value("x", field(2, "h"), field(2, "w"))) +
                            field(12, value("y", "\x08\x01", "\x08\x01"));
  return "\x08\x08" + field(7, graph) + field(8, "\x10\x0D");
}

class NativeEngine : public testing::TestWithParam<std::string> {
 protected:
  Session open() const {
    return Session({.bytes = {reinterpret_cast<const uint8_t*>(file_.data()), file_.size()}},
                   {.engine = GetParam(), .threads = 1});
  }

  std::string file_ = channel_means();
};

TEST_P(NativeEngine, RunsAndItsOutputsOutliveIt) {
  const Tensor input = Tensor::of<float>({1, 3, 5, 7, 0, 2}, {1, 3, 1, 2});
  const Tensor buffer = Tensor::zeros({1, 3, 1, 1}, DType::float32);
  Tensor output;
  {
    const Session session = open();
    EXPECT_EQ(type_string(session.inputs()[0]), "float32 [n, 3, h, w]");
    output = session.run({{"x", input}}).at("y");
    EXPECT_EQ(session.run({{"x", input.flip(1)}}, {{"y", buffer}}).at("y").address(),
              buffer.address());
    EXPECT_EQ(failure_of([&] { session.run({{"x", input.select(0, 0)}}); }),
              "invalid_argument: input 'x': expected shape [n, 3, h, w], got [3, 1, 2]");
  }
  EXPECT_EQ(values_of<float>(output), (std::vector<float>{2, 6, 1}));
  EXPECT_EQ(values_of<float>(buffer), (std::vector<float>{1, 6, 2}));
}

INSTANTIATE_TEST_SUITE_P(Session, NativeEngine, testing::Values("onnxruntime", "openvino"),
                         [](const auto& engine) { return engine.param; });

TEST(Session, SharesAnInputThatSuitsAndCopiesAnyOther) {
  const auto engine = std::make_shared<ProbeEngine>();
  register_engine("probe", engine);
  const Session session(ProbeEngine::source(), {.engine = "probe"});
  const Tensor input = Tensor::of<float>({1, 2, 3, 4}, {2, 2});
  session.run({{"x", input}});
  EXPECT_EQ(values_of<float>(session.run({{"x", input.permute({1, 0})}}).at("y")),
            (std::vector<float>{2, 6, 4, 8}));
  EXPECT_EQ(engine->runs()[0].address, input.address());
  EXPECT_NE(engine->runs()[1].address, input.address());
}

TEST(Session, TakesRaggedSequencesThereAndBack) {
  const auto engine = std::make_shared<ProbeEngine>();
  register_engine("probe", engine);
  const Tensor offsets = Tensor::of<int32_t>({0, 3, 3, 4}, {4});
  const std::vector<Binding> inputs = {
      {"x", {Tensor::of<float>({1, 2, 3, 4}, {4}), offsets}, "ragged"}};
  const std::vector<Binding> outputs = {{"y", {offsets}, "ragged"}};
  const TensorMap results =
      Session(ProbeEngine::source(), {.engine = "probe"}).run_with(inputs, outputs);
  EXPECT_EQ(engine->runs()[0].shape, (Shape{3, 3}));
  EXPECT_EQ(values_of<float>(results.at("y")), (std::vector<float>{2, 4, 6, 8}));
}

}  // namespace
}  // namespace inferry::test
