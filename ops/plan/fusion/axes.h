/* The last steps in making a map: settling its axes, and the order in which to go through them. */
#pragma once

#include "ops/work.h"

/* A struct map_box, before the axes are merged. */
struct box {
    int64_t start[MAX_RANK], length[MAX_RANK];
};

enum {
    EVERYWHERE = -1 /* in place of a box's index */
};

/* Drops axes of length 1, joins neighbours that nothing tells apart, and gives the map its boxes.
 * False if too many axes are left. */
bool map_merge_axes(struct map_buffer *buffer, struct box *boxes);

/* Makes the map tiled if an input is transposed. */
void map_choose_tiles(struct map *map);
