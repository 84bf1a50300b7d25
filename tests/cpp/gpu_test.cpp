// The GPU path on the simulated GPU, where the sanitizers see the kernels' every access.

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "random_cases.hpp"
#include "simulated/gpu.hpp"
#include "support.hpp"

namespace inferry::test {
namespace {

using testing::IsSubstring;

constexpr Device kGpu{.kind = Device::Kind::cuda};

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    setenv("INFERRY_PLUGIN_PATH", SIMULATED_GPU_FOLDER, 1);  // NOLINT(concurrency-mt-unsafe)
    ASSERT_EQ(gpu_name(kGpu), "simulated");
    for (const char* name : {"preprocessings", "uploaded", "downloaded"}) simulated_count(name);
  }
  void TearDown() override { simulated_limit_memory(-1); }
};

/// The same memory as the GPU's, so that it keeps its exact bounds.
Tensor as_on_gpu(const Tensor& tensor) {
  return Tensor::borrow(
      tensor.address(), tensor.shape(), tensor.dtype(),
      {.owner = std::make_shared<Tensor>(tensor), .strides = tensor.strides(), .device = kGpu});
}

Picture as_on_gpu(const Picture& picture) {
  Picture::Content content = picture.content();
  if (auto* pixels = std::get_if<Picture::Pixels>(&content))
    pixels->strips[0] = as_on_gpu(pixels->strips[0]);
  return Picture(content);
}

std::string bytes_of(const Tensor& tensor) {
  const Tensor dense = tensor.to({}).contiguous();
  return {static_cast<const char*>(dense.address()), static_cast<size_t>(dense.nbytes())};
}

void expect_same_bytes(const std::vector<Step>& steps, TensorFormat format,
                       const std::vector<Picture>& pictures, Random& random) {
  std::vector<Picture> mixed;
  mixed.reserve(pictures.size());
  for (const Picture& picture : pictures)
    mixed.push_back(random.between(0, 1) == 0 ? picture : as_on_gpu(picture));
  const auto run = [&](Device device, const std::vector<Picture>& inputs) -> std::string {
    try {
      return bytes_of(Preprocess(steps, format, {.threads = 1, .device = device})(inputs).pixels);
    } catch (const Error& error) {
      EXPECT_PRED_FORMAT2(IsSubstring, "leaves nothing", error.what());
      return {};
    }
  };
  const std::string expected = run({}, pictures);
  EXPECT_TRUE(run(kGpu, mixed) == expected);
  EXPECT_EQ(simulated_count("preprocessings"), expected.empty() ? 0 : 1);
}

TEST_F(Gpu, AnyChainOnAnyBatchGivesTheCpusBytesInOneLaunch) {
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const TensorFormat format{
        std::array{DType::uint8, DType::float16, DType::float32}.at(random.between(0, 2)),
        random.up_to(Layout::nhwc)};
    std::vector<Step> steps;
    for (int i = random.between(0, 4); i > 0; --i) steps.push_back(random_step(random, true));
    if (format.dtype != DType::uint8)
      steps.emplace_back(Normalize{.scale = 1 / 255.0, .mean = {0.45}, .std = {0.22}});
    steps.emplace_back(Pad{.batch = true, .fill = {3}});
    std::vector<Picture> pictures;
    for (int i = random.between(1, 3); i > 0; --i) pictures.push_back(random_picture(random));
    expect_same_bytes(steps, format, pictures, random);
  }
}

TEST_F(Gpu, TilesShrinkOrLeaveSharedMemoryForLargeFilters) {
  Random random(1);
  const Warp turn{
      .matrix = {0.8, 0.6, 0, -0.6, 0.8, 90}, .size = {70, 140}, .filter = Filter::nearest};
  const Resize few{.size = Size{9, 40}, .filter = Filter::lanczos};
  for (const auto& [shape, steps] : std::vector<std::pair<Shape, std::vector<Step>>>{
           {{400, 300, 3}, {few}},
           {{9000, 90, 3}, {Resize{.size = Size{1, 2}}}},
           {{600, 290, 3},
            {Resize{.size = Size{35, 140}, .filter = Filter::area, .like = Library::opencv}}},
           {{200, 90, 3}, {Pad{.square = true, .align = Align::center}, few}},
           {{90, 70, 3}, {Resize{.size = Size{150, 160}}, turn, Letterbox{.size = {300, 150}}}}}) {
    SCOPED_TRACE(to_string(shape));
    expect_same_bytes(steps, {}, {random.noise(shape), random.noise({20, 30, 3})}, random);
  }
}

TEST_F(Gpu, OnlyTheWindowIsUploadedAndThePlanOnlyOnce) {
  Random random(2);
  const Preprocess crop({Crop{.size = Size{100, 100}}, Resize{.size = Size{64, 64}}}, {},
                        {.device = kGpu});
  const Tensor pixels = random.noise({500, 500, 4});
  crop(pixels);
  const int64_t first = simulated_count("uploaded");
  crop(pixels);
  const int64_t again = simulated_count("uploaded");
  EXPECT_NEAR(again, 100 * 100 * 3 + 256, 256);
  EXPECT_LT(again, first);
  crop(as_on_gpu(pixels));
  EXPECT_EQ(simulated_count("uploaded"), again - 100 * 100 * 3);
  EXPECT_EQ(simulated_count("downloaded"), 0);
}

TEST_F(Gpu, BatchesInFlightKeepTheirMemoryAndLaterOnesReuseIt) {
  Random random(3);
  const std::vector<Step> steps = {Resize{.size = Size{20, 20}}};
  const Preprocess on_gpu(steps, {}, {.device = kGpu});
  const auto round = [&] {
    std::vector<std::pair<Tensor, Tensor>> queued;
    for (int i = 0; i < 6; ++i) {
      const Tensor pixels = random.noise({50, 60, 3});
      // The array on the GPU is dropped while its batch is still queued.
      const Picture picture = i % 2 == 0 ? pixels : as_on_gpu(pixels.clone());
      queued.emplace_back(on_gpu(picture).pixels, Preprocess(steps)(pixels).pixels);
    }
    for (const auto& [got, expected] : queued) EXPECT_TRUE(bytes_of(got) == bytes_of(expected));
    queued.clear();
    synchronize(kGpu);
  };
  round();
  const MemoryStats warm = memory_stats(kGpu);
  round();
  EXPECT_EQ(memory_stats(kGpu).allocations, warm.allocations);
  EXPECT_EQ(memory_stats(kGpu).used_bytes, warm.used_bytes);
  release_idle_memory();
  EXPECT_EQ(memory_stats(kGpu).idle_bytes, 0);
}

TEST_F(Gpu, AHostThatRunsAheadWaitsInPlaceOfTakingAllMemory) {
  release_idle_memory();
  const Tensor large = Tensor::zeros({32 << 20}, DType::uint8);
  for (int i = 0; i < 8; ++i) large.to(kGpu);
  EXPECT_LE(memory_stats(kGpu).idle_bytes, 5 * large.nbytes());
  release_idle_memory();
}

TEST_F(Gpu, WorkIsInOrderWithTheCallersStream) {
  Random random(4);
  const Stream theirs{simulated_new_stream()};
  const Preprocess as_is({}, {DType::uint8, Layout::nhwc}, {.device = kGpu});
  const Tensor frame = random.noise({30, 30, 3});
  const Tensor buffer = Tensor::zeros(frame.shape(), DType::uint8);
  const Tensor received = Tensor::zeros(frame.shape(), DType::uint8);
  simulated_copy(buffer.address(), frame.address(), frame.nbytes(), theirs.handle);
  {
    const Picture picture = as_on_gpu(buffer);
    const Batch batch = as_is({&picture, 1}, theirs);
    simulated_copy(received.address(), batch.pixels.address(), frame.nbytes(), theirs.handle);
  }
  // Their copy has not run, so no later tensor may get the batch's memory.
  for (int i = 0; i < 4; ++i) Tensor::zeros(frame.shape(), DType::uint8, kGpu).to({});
  simulated_finish(theirs.handle);
  EXPECT_TRUE(bytes_of(received) == bytes_of(frame));
}

TEST_F(Gpu, CopiesFollowAnyStrides) {
  Random random(5);
  for (const DType dtype : {DType::uint8, DType::float16, DType::int32, DType::float64}) {
    for (const Shape& shape : {Shape{5, 7, 3}, Shape{2, 0, 2}, Shape(10, 2)}) {
      const Tensor host = random.noise(shape).cast(dtype);
      const auto view = [](const Tensor& tensor) { return tensor.flip(0).slice(-1, 0, 3, 2); };
      const Tensor gpu = host.to(kGpu);
      EXPECT_TRUE(bytes_of(view(gpu).clone()) == bytes_of(view(host)));
      EXPECT_TRUE(bytes_of(view(host).to(kGpu)) == bytes_of(view(host)));
      const Tensor other = random.noise(view(host).shape());
      for (const Tensor& tensor : {host, gpu}) {
        view(tensor).copy_from(other);
        tensor.copy_from(tensor.flip(1));
      }
      EXPECT_TRUE(bytes_of(gpu) == bytes_of(host));
    }
  }
}

TEST_F(Gpu, OnlyToReadsItsMemoryFromTheHost) {
  const Tensor gpu = Tensor::zeros({4, 4, 3}, DType::uint8, kGpu);
  const auto refusal = [](const char* words, const auto& work) {
    EXPECT_PRED_FORMAT2(IsSubstring, words, failure_of(work));
  };
  refusal("cannot read", [&] { gpu.data<uint8_t>(); });
  refusal("cannot read", [&] { Tensor::empty(gpu.shape(), DType::uint8).copy_from(gpu); });
  refusal("cannot cast", [&] { gpu.cast(DType::float32); });
  refusal("on cuda:0, but the steps run on cpu", [&] { Preprocess(std::vector<Step>{})(gpu); });
  refusal("byte strings", [] { Tensor::empty({1}, DType::bytes, kGpu); });
  refusal("the last GPU here is cuda:0", [&] { gpu_name(parse_device("cuda:1")); });
  EXPECT_EQ(decode(gpu).device(), kGpu);
  EXPECT_EQ(simulated_count("downloaded"), 0);
}

/// Gives its input as its output, laid out as the model's task needs it.
class EchoEngine final : public Engine {
  struct Echo final : Network {
    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      const Tensor& batch = given[0];
      results = {{is_flat ? batch.reshape({batch.shape()[0], 6, -1}) : batch, "y"}};
    }
    bool is_flat = false;
  };

  std::vector<std::string> formats() const override { return {"echo"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& /*source*/,
                                const LoadOptions& options) override {
    auto network = std::make_unique<Echo>();
    network->inputs = {{"x"}};
    network->on_device = !options.device.is_cpu();
    network->is_flat = options.options.contains("flat");
    return network;
  }
};

Model echo_model(const std::string& config, Device device) {
  register_engine("echo", std::make_shared<EchoEngine>());
  ModelSpec spec =
      parse_spec(config + "\npreprocess: [resize: {size: 32}, scale: 1/255]", "inferry.yaml");
  spec.model = testing::TempDir() + "inferry_test.echo";
  std::ofstream(spec.model) << "any";
  return Model(
      spec, {.engine = "echo",
             .device = device,
             .threads = 4,
             .batch_size = 3,
             .options = spec.task == Task::detect ? EngineOptions{{"flat", ""}} : EngineOptions()});
}

TEST_F(Gpu, ThreadsShareAModelWhoseOutputsAreReducedThere) {
  Random random(6);
  std::vector<Picture> pictures;
  pictures.reserve(13);
  for (int i = 0; i < 12; ++i) pictures.emplace_back(random.noise({20 + i, 50 - i, 3}));
  pictures.emplace(pictures.begin() + 4, "missing.jpg");
  for (const char* config :
       {"task: segment", "task: detect\npostprocess: {head: yolo, score: 0.9}"}) {
    const auto expected = echo_model(config, {})(pictures);
    const Model model = echo_model(config, kGpu);
    const auto compare = [&] {
      const auto results = model(pictures);
      for (size_t i = 0; i < results.size(); ++i)
        EXPECT_EQ(results[i].to_json(), expected[i].to_json());
    };
    const std::jthread other(compare);
    compare();
  }
}

TEST_F(Gpu, RunningOutOfMemoryLeavesAModelUsable) {
  Random random(7);
  const Model model = echo_model("task: segment", kGpu);
  const std::vector<Picture> pictures = {random.noise({40, 40, 3}), random.noise({900, 900, 3})};
  const std::string expected = model(pictures[0]).to_json();
  release_idle_memory();
  simulated_limit_memory(memory_stats(kGpu).used_bytes + (1 << 20));
  const auto results = model(pictures);
  EXPECT_EQ(results[0].to_json(), expected);
  ASSERT_TRUE(results[1].error);
  EXPECT_EQ(results[1].error->code(), ErrorCode::out_of_memory);
  release_idle_memory();
  simulated_limit_memory(0);
  EXPECT_PRED_FORMAT2(IsSubstring, "out_of_memory", failure_of([&] { model(pictures[0]); }));
  simulated_limit_memory(-1);
  EXPECT_EQ(model(pictures[0]).to_json(), expected);
}

}  // namespace
}  // namespace inferry::test
