#pragma once

// Each stage of a Plan as a source of rows. The stage's description must outlive it.

#include "preprocess/cpu/kernel.hpp"

namespace inferry {

/// Runs the pass along the rows, whichever its own axis is.
Rows resample_across(Rows input, const Pass& pass);
/// Runs the pass down the rows. If `mirrored`, the table counts inputs and outputs from the bottom.
Rows resample_down(Rows input, const Pass& pass, bool mirrored);

Rows add_border(Rows input, const Border& border);
Rows warp_rows(Rows input, const Warping& warp);
Rows grey_rows(Rows input, Library like);
Rows mirror_rows(Rows input);

}  // namespace inferry
