#pragma once

#include "serve/models/served_model.hpp"

namespace inferry::serve {

/// Fills in the wanted outputs from the network's, or all of them if none is named.
void fill_outputs(std::vector<Output>& wanted, std::span<const Tensor> given,
                  const Signature& signature);

}  // namespace inferry::serve
