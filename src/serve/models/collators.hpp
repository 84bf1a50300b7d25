#pragma once

#include "inferry/executor.hpp"
#include "serve/models/signature.hpp"

namespace inferry::serve {

/// How the model's requests of tensors become runs. Null if the executor stacks their rows.
std::unique_ptr<Collator> make_collator(const Session& session, const Signature& signature,
                                        const Config& config);

}  // namespace inferry::serve
