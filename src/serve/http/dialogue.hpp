#pragma once

#include "serve/net/dialogue.hpp"
#include "serve/service.hpp"

namespace inferry::serve::http {

std::unique_ptr<Dialogue> open(Service& service, Link link);

}  // namespace inferry::serve::http
