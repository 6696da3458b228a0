/* Finds the part of a tiled map where every position takes the same pieces, so that a kernel can go
 * through it with no tests, and can share loads among a stencil's neighbouring inputs. */
#pragma once

#include "cuda/jit/traversal.h"

/* Sets the interior and the inputs' anchors, if that would help. The inputs' walks must be set. */
void traversal_find_interior(struct traversal *traversal, const struct map *map);

static inline bool is_in_interior(const struct traversal *traversal,
                                  const struct map_input *input) {
    return !input->is_boxed || (traversal->interior_boxes >> input->box & 1);
}
