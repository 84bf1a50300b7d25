#pragma once

#include "serve/service.hpp"
#include "serve/wire_tensors.hpp"

namespace inferry::serve::http {

/// The Open Inference Protocol's request. `binary` is what follows the JSON in the body. Returns
/// whether outputs are binary unless they say otherwise.
bool read_infer(std::string_view json, std::string_view binary, TensorMaker maker,
                Request& request);
/// KServe v1's {"instances": [...]}.
void read_instances(std::string_view json, TensorMaker maker, Request& request);
/// The body of a call on the repository, which may be empty.
void read_query(std::string_view json, Query& query);

}  // namespace inferry::serve::http
