#include <algorithm>
#include <format>
#include <fstream>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "inferry/executor.hpp"
#include "inferry/system.hpp"
#include "inputs.hpp"
#include "terminal.hpp"

namespace inferry::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::ordered_json;

constexpr size_t kMostPictures = 1000;

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// Not getrusage, whose figure includes the process that started this one.
int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

/// Gives the pictures in turn, and leaves out those that have failed.
class Rota {
 public:
  explicit Rota(const std::vector<std::string>& inputs) {
    Inputs all(inputs);
    while (auto next = all.next()) {
      pictures_.push_back(*std::move(next));
      if (pictures_.size() == kMostPictures) break;
    }
  }

  size_t size() const { return pictures_.size(); }
  bool all_worked() const { return all_worked_; }

  Picture next() {
    if (pictures_.empty()) throw Error(ErrorCode::invalid_picture, "no picture could be used");
    return pictures_[turn_++ % pictures_.size()];
  }

  bool accepts(const Result& result) {
    if (!result.error) return true;
    if (std::erase_if(pictures_,
                      [&](const Picture& one) { return one.source() == result.source; }) > 0)
      report(result.error->what());
    all_worked_ = false;
    return false;
  }

 private:
  std::vector<Picture> pictures_;
  size_t turn_ = 0;
  bool all_worked_ = true;
};

Json stages(const Timing& sum, size_t count) {
  const auto mean = [&](Clock::duration time) { return milliseconds(time / count); };
  return {{"preprocess", mean(sum.preprocess)},
          {"network", mean(sum.network)},
          {"postprocess", mean(sum.postprocess)}};
}

/// One call at a time. The first to succeed only warms up.
Json alone(const Model& model, Rota& rota, Clock::duration length) {
  std::vector<double> times;
  Timing sum;
  std::optional<Clock::time_point> end;
  while (!end || times.empty() || Clock::now() < *end) {
    const Picture picture = rota.next();
    const auto start = Clock::now();
    Result result;
    try {
      result = model(picture);
    } catch (const Error& error) {
      result.source = picture.source();
      result.error = error;
    }
    const auto now = Clock::now();
    if (!rota.accepts(result)) continue;
    if (!end) {
      end = now + length;
      continue;
    }
    times.push_back(milliseconds(now - start));
    sum += result.timing;
  }
  std::ranges::sort(times);
  const auto percentile = [&](size_t rank) { return times[(times.size() * rank + 99) / 100 - 1]; };
  return {
      {"calls", times.size()},
      {"latency_ms", {{"p50", percentile(50)}, {"p90", percentile(90)}, {"p99", percentile(99)}}},
      {"stage_ms", stages(sum, times.size())}};
}

Json streamed(const Model& model, Rota& rota, Clock::duration length) {
  // Every stream's first run is slow, and a count that is no multiple of the width is uneven.
  const size_t width = model.executor().width();
  model.executor().load_streams();
  std::vector<Picture> first;
  while (first.size() < 2 * width) first.push_back(rota.next());
  for (const Result& result : model(first)) rota.accepts(result);

  const auto network_time = [&] {
    Clock::duration time{};
    for (const auto& [rows, count] : model.executor().batches()) time += count.network;
    return time;
  };
  const auto network_before = network_time();
  const auto start = Clock::now();
  size_t taken = 0;
  size_t count = 0;
  Timing sum;
  ResultStream results = model.stream([&]() -> std::optional<Picture> {
    if (taken > 0 && taken % width == 0 && Clock::now() > start + length) return std::nullopt;
    ++taken;
    return rota.next();
  });
  while (const auto result = results.next()) {
    if (!rota.accepts(*result)) continue;
    ++count;
    sum += result->timing;
  }
  const double seconds = milliseconds(Clock::now() - start) / 1e3;
  // A result has the time of its whole batch.
  sum.network = network_time() - network_before;
  return {{"pictures", count},
          {"per_second", static_cast<double>(count) / seconds},
          {"stage_ms", stages(sum, std::max<size_t>(count, 1))}};
}

std::string readable(const Json& figures) {
  const auto stage_line = [](const Json& times) {
    return std::format("  ms a picture: preprocess {:.2f}, network {:.2f}, postprocess {:.2f}\n",
                       times["preprocess"].get<double>(), times["network"].get<double>(),
                       times["postprocess"].get<double>());
  };
  const Json& latency = figures["alone"]["latency_ms"];
  return std::format(
      "Engine {}, threads {}, pictures {}; loaded in {:.0f} ms\n"
      "One at a time: p50 {:.2f} ms, p90 {:.2f}, p99 {:.2f}, of {} calls\n{}"
      "As a stream: {:.1f} pictures a second\n{}"
      "Peak memory: {} MiB\n",
      printable(figures["engine"].get<std::string>()), figures["threads"].get<int>(),
      figures["pictures"].get<int>(), figures["load_ms"].get<double>(),
      latency["p50"].get<double>(), latency["p90"].get<double>(), latency["p99"].get<double>(),
      figures["alone"]["calls"].get<int>(), stage_line(figures["alone"]["stage_ms"]),
      figures["stream"]["per_second"].get<double>(), stage_line(figures["stream"]["stage_ms"]),
      figures["peak_memory_bytes"].get<int64_t>() >> 20);
}

}  // namespace

bool bench(const std::filesystem::path& model, const ModelOptions& options,
           const std::vector<std::string>& inputs, double seconds, bool as_json) {
  const auto half =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds / 2));
  Rota rota(inputs);
  const auto start = Clock::now();
  const Model loaded = load(model, options);
  Json figures = {{"engine", loaded.session().engine()},
                  {"threads", options.threads > 0 ? options.threads : available_cores()},
                  {"load_ms", milliseconds(Clock::now() - start)}};
  figures["alone"] = alone(loaded, rota, half);
  figures["stream"] = streamed(loaded, rota, half);
  figures["pictures"] = rota.size();
  figures["peak_memory_bytes"] = peak_memory_bytes();
  print(as_json ? figures.dump() + "\n" : readable(figures));
  return rota.all_worked();
}

}  // namespace inferry::cli
