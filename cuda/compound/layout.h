/* How a compound's kernel divides its rows among threads, and reaches its operands. None of this
 * needs a GPU. */
#pragma once

#include "cuda/compound/arguments.h"
#include "cuda/kernels.h"
#include "ops/compound.h"

/* All but the last two members are compiled into the kernel. They hold no size of an array, except
 * a very short row's, so one kernel serves many shapes. */
struct compound_layout {
    bool is_held, is_serial;
    int axis_count, pass_count;
    int team;        /* threads that share a held row */
    int band_height; /* rows that a thread takes */
    int count;       /* elements of a row that a thread has at once */
    int run;         /* how many of those lie together */
    enum walk input_walks[KERNEL_MAX_INPUTS], output_walks[KERNEL_MAX_OUTPUTS];

    unsigned blocks;
    struct compound_arguments arguments;
};

void compound_lay_out(struct compound_layout *layout, const struct compound *compound,
                      const struct buffers *buffers);
