#include "core/shared_library.hpp"
#include "serve/running.hpp"

namespace inferry {

Server::Server(const std::vector<ServedPath>& models, const ServerOptions& options) {
  static constexpr std::string_view kFile = "libinferry_serve.so";
  Dl_info self{};
  dladdr(kFile.data(), &self);
  const SharedLibrary library(std::filesystem::path(self.dli_fname).replace_filename(kFile),
                              ErrorCode::unsupported,
                              "cannot load the server, which is built with INFERRY_SERVER=ON");
  INFERRY_IMPORT(library, inferry_start_server);
  running_.reset(inferry_start_server(models, options));
}

Server::~Server() = default;

int Server::port() const { return running_->port; }
std::optional<int> Server::grpc_port() const { return running_->grpc_port; }
void Server::rescan() const { running_->rescan(); }

}  // namespace inferry
