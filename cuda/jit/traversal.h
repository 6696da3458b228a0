/* Decides how a generated kernel goes through its map, and how it reads each input. Apart from the
 * interior's bounds, all of that is compiled into the kernel. So it holds only kinds and size
 * classes, and never a size or a stride. */
#pragma once

#include "cuda/map/layout.h"

enum {
    DENSE_WALK = -1
};

struct traversal {
    bool is_narrow; /* positions and offsets fit in an int */

    /* A thread loads the operands of `packet_count` packets before it computes any of them. */
    int packet_length, packet_count;
    bool boxes_hold_packets; /* each packet is wholly inside or outside each box */

    /* A block takes a tile of `tile_axis` and the last axis, or consecutive positions if
     * `tile_rows` is 0. A tile's packets are single elements. */
    int tile_axis, tile_rows, tile_columns;

    /* The interior is a large box that is inside some of the map's boxes, and outside all others.
     * A tile that lies in it needs no tests, and may load more elements at once. */
    bool has_interior;
    struct map_box interior;
    unsigned interior_boxes; /* a bit for each box that it is inside */
    int interior_packet_count;

    struct traversed_input {
        enum access access;
        /* The first input with the same strides, so that their offset is worked out once; or
         * DENSE_WALK if the offset is the position. */
        int walk;
        /* In the interior, it is read as the input `anchor`, this many rows and columns further on.
         * The compiler then sees which loads of a stencil's neighbouring elements are the same. */
        int anchor, rows, columns;
    } inputs[MAP_MAX_INPUTS];
};

struct traversal traversal_for_map(const struct map *map, const struct buffers *buffers);

/* A reduction chooses the positions itself, one at a time or in runs. */
struct traversal traversal_for_reduction(const struct map *map, const struct buffers *buffers);

/* What a kernel adds offsets to: an input's address, or its first position. A boxed input's may lie
 * outside its array. */
uintptr_t input_base(const struct map *map, const struct buffers *buffers, int index);
