#include "serve/metrics.hpp"

#include <prometheus/text_serializer.h>

#include <cmath>

namespace inferry::serve {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

struct StageMetric {
  const char* label;
  const char* triton_name;
  Durations Tally::* durations;
};

constexpr std::array<StageMetric, 5> kStages = {
    {{"request", "request", &Tally::success},
     {"queue", "queue", &Tally::queue},
     {"preprocess", "compute_input", &Tally::preprocess},
     {"network", "compute_infer", &Tally::network},
     {"postprocess", "compute_output", &Tally::postprocess}}};

class Families {
 public:
  ClientMetric& add(const std::string& name, const char* help, MetricType type, Labels labels) {
    auto family = std::ranges::find(all, name, &prometheus::MetricFamily::name);
    if (family == all.end()) family = all.insert(all.end(), {name, help, type, {}});
    ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }
  void count(const std::string& name, const char* help, Labels labels, int64_t value) {
    add(name, help, MetricType::Counter, std::move(labels)).counter.value =
        static_cast<double>(value);
  }
  void gauge(const std::string& name, const char* help, Labels labels, int64_t value) {
    add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = static_cast<double>(value);
  }

  std::vector<prometheus::MetricFamily> all;
};

ClientMetric::Histogram histogram_of(const Durations& durations) {
  ClientMetric::Histogram histogram;
  histogram.sample_sum = std::chrono::duration<double>(durations.sum).count();
  for (size_t i = 0; i < durations.buckets.size(); ++i) {
    histogram.sample_count += durations.buckets.at(i);
    histogram.bucket.push_back({histogram.sample_count, i < Durations::kBounds.size()
                                                            ? Durations::kBounds.at(i)
                                                            : HUGE_VAL});
  }
  return histogram;
}

void add_model(const ServedModel& model, Families& families) {
  const Labels own = {{"model", model.name}, {"version", model.version}};
  const auto with = [&](const char* name, std::string_view value) {
    Labels labels = own;
    labels.push_back({name, std::string(value)});
    return labels;
  };
  const Tally tally = model.statistics.tally();
  int64_t runs = 0;
  for (const auto& [rows, batch] : model.batches()) runs += batch.runs;
  families.count("nv_inference_request_success", "Requests that were answered", own,
                 tally.success.count);
  for (size_t i = 0; i < Tally::kReasons.size(); ++i) {
    families.count("nv_inference_request_failure", "Requests that failed",
                   with("reason", Tally::kReasons.at(i)), tally.failures.at(i));
  }
  families.count("nv_inference_count", "Rows or pictures that were answered", own,
                 tally.inferences);
  families.count("nv_inference_exec_count", "Runs of the network", own, runs);
  families.gauge("nv_inference_pending_request_count",
                 "Pictures or requests of tensors that are under way", own, model.under_way);
  for (const StageMetric& stage : kStages) {
    const Durations& durations = tally.*stage.durations;
    families.count(formatted("nv_inference_{}_duration_us", stage.triton_name),
                   "Microseconds that answered requests spent here", own,
                   durations.sum / std::chrono::microseconds(1));
    families
        .add("inferry_stage_seconds", "The time of an answered request, whole and by stage",
             MetricType::Histogram, with("stage", stage.label))
        .histogram = histogram_of(durations);
  }
}

}  // namespace

std::string metrics_text(const std::vector<ModelHandle>& models,
                         const std::map<Status, int64_t>& refusals, int64_t queued_bytes) {
  Families families;
  for (const ModelHandle& model : models) add_model(*model, families);
  for (const auto& [status, count] : refusals) {
    families.count("inferry_refusals_total", "Calls that were refused, by their HTTP status",
                   {{"status", std::to_string(static_cast<int>(status))}}, count);
  }
  families.gauge("inferry_queued_bytes", "What requests and replies under way hold", {},
                 queued_bytes);
  return prometheus::TextSerializer().Serialize(families.all);
}

}  // namespace inferry::serve
