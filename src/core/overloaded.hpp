#pragma once

namespace inferry {

/// One visitor for std::visit from several lambdas.
template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};

}  // namespace inferry
