#pragma once

#include "serve/http/message.hpp"
#include "serve/request.hpp"

namespace inferry::serve::http {

/// The Open Inference Protocol's reply. `is_binary` is for the outputs that do not say.
Response infer_response(const Reply& reply, bool is_binary);
/// {"predictions": [...]}, or with `is_bare` just the answer for the one picture.
Response predict_response(const Reply& reply, bool is_bare);

}  // namespace inferry::serve::http
