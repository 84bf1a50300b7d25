#pragma once

#include "tasks/flow.hpp"

namespace inferry {

/// The stages of a text reader. Any may be null, but not both the first and the last.
struct TextStages {
  const Stage* finder = nullptr;
  const Stage* orienter = nullptr;
  const Stage* recognizer = nullptr;
};

/// A part without a config of its own gets PP-OCR's steps, at the size that its network states.
TextStages load_text_stages(const ModelSpec& spec, Stages& stages);

}  // namespace inferry
