// Whole connections, with no socket. The first byte picks HTTP, gRPC or config.pbtxt, and the
// second how the rest is cut into reads. server_seeds.py writes inputs to begin with.

#include <fstream>

#include "serve/grpc/dialogue.hpp"
#include "serve/http/dialogue.hpp"

namespace inferry {
namespace {

namespace fs = std::filesystem;

/// Gives its input back: of any kind, in rows of floats, or as a classifier of one pixel.
class EchoEngine final : public Engine {
  struct Echo final : Network {
    void run(std::span<const Tensor> given, std::vector<Output>& results) override {
      results[0].tensor = is_classifier ? given[0].reshape({-1, 3}) : given[0].clone();
    }
    bool is_classifier = false;
  };

  std::vector<std::string> formats() const override { return {"echo"}; }
  void check_available() override {}
  std::unique_ptr<Network> load(const ModelSource& source,
                                const LoadOptions& /*options*/) override {
    auto network = std::make_unique<Echo>();
    network->is_classifier = source.path.stem() == "pixel";
    network->inputs = {{"x"}};
    if (source.path.stem() == "rows")
      network->inputs = {{"rows", DType::float32, {{{}, {-1, "n"}}}}};
    network->outputs = network->inputs;
    network->outputs[0].name = "y";
    return network;
  }
};

serve::Service& service() {
  static serve::Service* const instance = [] {
    register_engine("echo", std::make_shared<EchoEngine>());
    std::string folder = fs::temp_directory_path() / "inferry_fuzz_XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) std::abort();
    std::vector<ServedPath> models;
    for (const char* name : {"any.echo", "rows.echo", "pixel.echo"})
      std::ofstream(models.emplace_back(fs::path(folder) / name).path) << name;
    std::ofstream(folder + "/inferry.yaml")
        << "{task: classify, model: pixel.echo, preprocess: [resize: {size: 1}]}";
    auto* made = new serve::Service(models, {.limits = {.body_bytes = 1 << 20, .pixels = 1 << 16},
                                             .model = {.engine = "echo", .threads = 1},
                                             .ragged = {"rows"}});
    fs::remove_all(folder);
    return made;
  }();
  return *instance;
}

/// What other threads post for the dialogue. Whoever holds a Link's `post` holds this.
struct Mailbox {
  std::mutex mutex;
  std::vector<std::function<void()>> tasks;

  auto take() {
    const std::scoped_lock lock(mutex);
    return std::exchange(tasks, {});
  }
};

void converse(decltype(&serve::http::open) open, std::string_view bytes, size_t read_size) {
  const auto mailbox = std::make_shared<Mailbox>();
  const auto dialogue = open(service(), {.post = [mailbox](std::function<void()> task) {
                               const std::scoped_lock lock(mailbox->mutex);
                               mailbox->tasks.push_back(std::move(task));
                             }});
  const auto settle = [&] {
    for (bool is_busy = true; is_busy;) {
      const auto tasks = mailbox->take();
      for (const auto& task : tasks) task();
      is_busy = !dialogue->take_output().empty() || !tasks.empty();
    }
  };
  for (; !bytes.empty() && dialogue->wants_input() && !dialogue->is_over(); settle()) {
    dialogue->receive(bytes.substr(0, read_size));
    bytes.remove_prefix(std::min(bytes.size(), read_size));
  }
  // Long enough for most work on other threads to come back.
  std::this_thread::sleep_for(std::chrono::microseconds(200));
  settle();
  dialogue->drain();
  settle();
  dialogue->tick(serve::Clock::now() + std::chrono::hours(1));
  settle();
}

}  // namespace
}  // namespace inferry

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace inferry;
  if (size < 2) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data + 2), size - 2);
  if (data[0] % 3 == 2) {
    serve::refusal_of([&] { serve::parse_config(bytes); });
  } else {
    converse(data[0] % 3 == 0 ? serve::http::open : serve::grpc::open, bytes,
             data[1] == 0 ? size : data[1]);
  }
  return 0;
}
