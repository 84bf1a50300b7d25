#pragma once

#include "draw/canvas.hpp"
#include "inferry/result.hpp"

namespace inferry::drawing {

/// The points that the model is sure of. Seventeen are taken for COCO's, and are joined as a body.
void draw_keypoints(const Canvas& canvas, const Object& object, int line_width, Color color);

}  // namespace inferry::drawing
