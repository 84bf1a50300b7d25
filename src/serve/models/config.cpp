#include "serve/models/config.hpp"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <fstream>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "management.pb.h"
#include "serve/text.hpp"

namespace inferry::serve {
namespace {

using Written = inference::ModelConfig;

constexpr size_t kMaxBytes = size_t{1} << 20;
constexpr int kMaxDepth = 16;

/// Keeps the first fault. Unknown fields are only warnings, and are none inside an unread setting.
struct FirstFault final : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    if (text.empty()) text = formatted("line {}: {}", line + 1, std::string_view(message));
  }
  void RecordWarning(int line, int column, absl::string_view message) override {
    if (message.find("inference.Unread") == std::string_view::npos)
      RecordError(line, column, message);
  }

  std::string text;
};

/// Protobuf skips an unknown list only after a colon, and ends a comment only at a line feed.
std::string respelled(std::string_view text, FirstFault& fault) {
  namespace io = google::protobuf::io;
  std::string lines(without_bom(text));
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  io::ArrayInputStream stream(lines.data(), static_cast<int>(lines.size()));
  io::Tokenizer tokens(&stream, &fault);
  tokens.set_comment_style(io::Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
  std::string spelled;
  for (int line = 0; tokens.Next(); line = tokens.current().line) {
    spelled.append(tokens.current().line - line, '\n');
    const bool lacks_colon =
        tokens.current().text == "[" && tokens.previous().type == io::Tokenizer::TYPE_IDENTIFIER;
    spelled += (lacks_colon ? ":" : " ") + tokens.current().text;
  }
  return spelled;
}

Written parse_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    fail(ErrorCode::invalid_config, "it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  FirstFault fault;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&fault);
  parser.AllowUnknownField(true);
  parser.AllowCaseInsensitiveField(true);
  parser.SetRecursionLimit(kMaxDepth);
  Written written;
  if (!parser.ParseFromString(respelled(text, fault), &written) || !fault.text.empty())
    fail(ErrorCode::invalid_config, "{}", fault.text);
  return written;
}

void refuse_other_kinds(const Written& written) {
  const auto refuse_if = [](bool is_so, std::string_view kind) {
    if (is_so) fail(ErrorCode::unsupported, "it describes {}, which Inferry does not run", kind);
  };
  refuse_if(lowercase(written.platform()) == "ensemble" || written.has_ensemble_scheduling(),
            "an ensemble");
  refuse_if(lowercase(written.backend()) == "python", "a model for the Python backend");
  refuse_if(written.has_sequence_batching(), "a model with state (sequence_batching)");
  refuse_if(written.model_transaction_policy().decoupled(), "a decoupled model");
  refuse_if(written.has_model_repository_agents(), "a repository agent");
}

template <class Entry>
Config::Port port_of(const Entry& entry) {
  Config::Port port;
  port.dims.assign(entry.dims().begin(), entry.dims().end());
  if (entry.has_reshape())
    port.reshape.emplace(entry.reshape().shape().begin(), entry.reshape().shape().end());
  return port;
}

template <class Entry>
const std::string& source_of(const Entry& entry) {
  if (entry.source_input_size() != 1)
    fail(ErrorCode::invalid_config, "a batch_input or batch_output needs one source_input");
  return entry.source_input(0);
}

void read_ports(const Written& written, Config& config) {
  for (const auto& input : written.input())
    (config.inputs[input.name()] = port_of(input)).is_ragged = input.allow_ragged_batch();
  for (const auto& output : written.output())
    (config.outputs[output.name()] = port_of(output)).label_file = output.label_filename();
  for (const auto& input : written.batch_input()) {
    if (!Written::BatchInput::Kind_IsValid(input.kind()))
      fail(ErrorCode::invalid_config, "a batch_input has an unknown kind");
    for (const std::string& target : input.target_name())
      config.batch_inputs[target] = {static_cast<Config::BatchInput::Kind>(input.kind()),
                                     source_of(input)};
  }
  for (const auto& output : written.batch_output()) {
    for (const std::string& target : output.target_name())
      config.scattered[target] = source_of(output);
  }
}

void read_versions(const Written::Versions& policy, Config& config) {
  if (policy.has_all()) config.latest_versions = SIZE_MAX;
  if (policy.has_latest()) config.latest_versions = std::max(policy.latest().num_versions(), 1U);
  config.versions.assign(policy.specific().versions().begin(), policy.specific().versions().end());
}

void read_instances(const Written& written, Config& config) {
  constexpr int kMost = 1024;
  for (const auto& group : written.instance_group()) {
    if (group.passive()) continue;
    config.instances = std::min(config.instances + std::clamp(group.count(), 1, kMost), kMost);
    if (group.kind() == Written::Instances::KIND_CPU && !config.device) config.device.emplace();
    if (group.kind() == Written::Instances::KIND_GPU)
      config.device = parse_device(formatted("cuda:{}", group.gpus().empty() ? 0 : group.gpus(0)));
  }
}

std::vector<std::string> ignored_settings(const Written& written) {
  const Written::Batching& batching = written.dynamic_batching();
  const std::initializer_list<std::pair<bool, const char*>> settings = {
      {!batching.preferred_batch_size().empty(), "preferred_batch_size"},
      {batching.priority_levels() > 0, "priority_levels"},
      {batching.default_queue_policy().default_timeout_microseconds() > 0,
       "default_timeout_microseconds"},
      {written.has_optimization(), "optimization"},
      {!written.parameters().empty(), "parameters"},
      {!written.model_warmup().empty(), "model_warmup"},
      {written.has_model_operations(), "model_operations"},
      {written.has_response_cache(), "response_cache"}};
  std::vector<std::string> names;
  for (const auto& [is_set, name] : settings) {
    if (is_set) names.emplace_back(name);
  }
  return names;
}

}  // namespace

Config parse_config(std::string_view text) {
  const Written written = parse_text(text);
  refuse_other_kinds(written);
  if (written.max_batch_size() < 0)
    fail(ErrorCode::invalid_config, "max_batch_size must be 0 or more");
  Config config;
  // A config that leaves the batch size to the server describes no tensors.
  if (written.max_batch_size() > 0 || !written.input().empty())
    config.max_batch = written.max_batch_size();
  config.merges = written.has_dynamic_batching();
  config.max_waiting = static_cast<int>(
      std::min(written.dynamic_batching().default_queue_policy().max_queue_size(), 1U << 20));
  config.file = written.default_model_filename();
  config.ignored = ignored_settings(written);
  read_ports(written, config);
  read_versions(written.version_policy(), config);
  read_instances(written, config);
  return config;
}

Config read_config(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "config.pbtxt";
  if (std::error_code absent; !exists(path, absent)) return {};
  return about(path.native(), [&] {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMaxBytes, '\0');
    text.resize(file.read(text.data(), kMaxBytes).gcount());
    if (!file.eof()) fail(ErrorCode::invalid_config, "it is unreadable, or over 1 MiB");
    return parse_config(text);
  });
}

}  // namespace inferry::serve
