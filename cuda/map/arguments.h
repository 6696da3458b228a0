/* What a map's kernel is told, whether it was compiled ahead or by NVRTC. No system includes. */
#pragma once

#include "cuda/common/divisor.h"

enum {
    MAP_THREADS = 256,
    MAP_PACKET_BYTES = 16, /* of the widest type that a map reads or writes */
};

enum {
    OPERAND_MAX_JUMPS = 15 /* one less than MAX_RANK, whose header NVRTC cannot include */
};

/* How the elements of one packet lie in an operand. */
enum access {
    ACCESS_CONSTANT,  /* not in memory */
    ACCESS_PACKED,    /* side by side and aligned: one wide load */
    ACCESS_REPEATED,  /* in one place: one load */
    ACCESS_STRIDED,   /* evenly spaced: one offset to work out, and a load each */
    ACCESS_SCATTERED, /* across the ends of rows: an offset and a load each */
    ACCESS_TILED,     /* transposed: through a tile of shared memory */
};

/* The element at a position of the result is at
 *     position * step + the sum over jumps of (position / period) * distance
 * A jump corrects the offset at the end of an axis, where the next element is not one step further
 * on. A dense operand has none. A row of 5 that is broadcast has one, of period 5 and distance -5.
 */
struct map_operand {
    union {
        const void *data;
        unsigned long long constant;
    };
    long long step;
    enum access access;
    int jump_count;
    struct {
        struct divisor period;
        unsigned long long distance; /* wraps; only the sum has to fit */
    } jumps[OPERAND_MAX_JUMPS];
};

struct map_output {
    void *data;
    long long count;
    unsigned *fault;
};

/* The bytes of a union element. A narrower type takes the first of them. */
struct fused_constant {
    unsigned long long words[2];
};

/* One axis of a generated kernel's map. It is gone through in `count` elements, or tiles. */
struct fused_axis {
    long long length, count;
    struct divisor by_count;
};

/* One axis of a box. */
struct fused_range {
    long long start, length;
};

/* The spare elements after each line of a tile in shared memory. With them, the elements at one
 * place in successive lines are in different banks. */
#define TILE_PADDING(element_size) ((element_size) < 4 ? 4 / (element_size) : 1)
