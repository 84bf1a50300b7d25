#include "serve.hpp"

#include <semaphore.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <format>
#include <fstream>

#include "terminal.hpp"

namespace inferry::cli {
namespace {

sem_t signalled;
std::atomic<bool> is_stopping = false;

void on_signal(int number) {
  if (number != SIGHUP) is_stopping = true;
  sem_post(&signalled);
}

void catch_signal(int number, int flags = 0) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | flags;
  sigaction(number, &action, nullptr);
}

void log_line(std::string_view line) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%FT%TZ ", gmtime_r(&now, &parts));
  std::fputs((time.data() + printable(line) + "\n").c_str(), stderr);
}

/// The usual soft limit of 1024 files is below the default number of connections.
void allow_many_sockets() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

std::string key_in(const std::string& path) {
  std::string key;
  std::ifstream(path) >> key;
  if (key.starts_with("\xEF\xBB\xBF")) key.erase(0, 3);
  if (key.empty()) throw Error(ErrorCode::invalid_argument, path + ": cannot read a key from it");
  return key;
}

ServedPath served_path(const std::string& argument, const Hooks& hooks) {
  const size_t equals = argument.find('=');
  std::error_code absent;
  const bool has_name = equals != std::string::npos && !std::filesystem::exists(argument, absent);
  const std::filesystem::path path = has_name ? argument.substr(equals + 1) : argument;
  return {.path = hooks.resolve ? hooks.resolve(path) : path,
          .name = has_name ? argument.substr(0, equals) : ""};
}

std::chrono::milliseconds duration_of(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

std::string greeting(const Server& server, const ServerOptions& options) {
  const std::string host =
      options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
  std::string line = std::format("serving on {}://{}:{}",
                                 options.tls_key.empty() ? "http" : "https", host, server.port());
  if (const auto port = server.grpc_port()) line += std::format(" and gRPC on {}:{}", host, *port);
  return line;
}

}  // namespace

bool serve(const ServeArguments& arguments, const ModelOptions& model, const Hooks& hooks) {
  ServerOptions options = arguments.options;
  options.model = model;
  options.log = [](std::string_view line) {
    // Paddle takes SIGTERM for itself as it loads, and every load is logged.
    catch_signal(SIGTERM);
    log_line(line);
  };
  options.poll = duration_of(arguments.poll_seconds);
  options.limits.timeout = duration_of(arguments.timeout_seconds);
  if (arguments.has_no_grpc) options.grpc_port.reset();
  if (!arguments.api_key_file.empty()) options.api_key = key_in(arguments.api_key_file);
  std::vector<ServedPath> paths;
  paths.reserve(arguments.models.size());
  for (const std::string& argument : arguments.models)
    paths.push_back(served_path(argument, hooks));

  allow_many_sockets();
  std::signal(SIGPIPE, SIG_IGN);
  sem_init(&signalled, 0, 0);
  catch_signal(SIGTERM);
  catch_signal(SIGHUP);
  {
    const Server server(paths, options);
    // Ctrl-C ends a slow load at once, as a second one ends a slow stop.
    catch_signal(SIGINT, static_cast<int>(SA_RESETHAND));
    log_line(greeting(server, options));
    while (!is_stopping) {
      if (sem_wait(&signalled) == 0 && !is_stopping) server.rescan();
    }
    log_line("stopping once the accepted work is done");
  }
  log_line("stopped");
  return true;
}

}  // namespace inferry::cli
