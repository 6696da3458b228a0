/* A launch that is kept for later, with copies of the arguments that last only for the call. */
#pragma once

#include "ops/work.h"

struct saved_launch {
    struct saved_launch *next; /* for its keeper to use */
    struct work work;
    struct buffers buffers;
    struct map_buffer map;
    union element numbers[]; /* and then the addresses */
};

/* Never fails. Give the result to free. */
struct saved_launch *save_launch(const struct work *work, const struct buffers *buffers);
