/* A launch as the scheduler first writes it, before its memory is laid out. */
#pragma once

#include "ops/plan/layout.h"

/* One input or output. It becomes a place once its block has been laid out. */
struct use {
    struct block *block; /* NULL for an output that nothing reads */
    size_t offset;
};

struct draft {
    struct work work;
    int input_count, output_count, number_count;
    const struct use *inputs, *outputs;
    const int *numbers; /* which of the graph's constants each is */
};
