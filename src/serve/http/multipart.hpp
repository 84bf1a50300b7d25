#pragma once

#include "serve/memory.hpp"
#include "serve/request.hpp"

namespace inferry::serve::http {

/// Reads multipart/form-data. Parts named like a parameter set it, and files are the pictures.
void read_form(std::string_view content_type, const SharedBody& body, int most_pictures,
               Request& request);

}  // namespace inferry::serve::http
