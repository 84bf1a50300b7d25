#pragma once

#include "serve/memory.hpp"

namespace inferry::serve {

enum class Coding { identity, gzip, deflate };

/// Empty for a name that is none of them.
std::optional<Coding> parse_coding(std::string_view name);
/// Appends what a gzip or zlib stream holds, so the body's limit stops a bomb early.
void inflate_into(std::string_view stream, Body& body);
std::string compressed(std::string_view bytes, Coding coding);

}  // namespace inferry::serve
