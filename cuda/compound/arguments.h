/* What a compound's kernel is told. NVRTC compiles it too, so it has no system includes. */
#pragma once

#include "cuda/map/arguments.h"
#include "cuda/reduce/pass.h"

/* The limits of ops/compound.h, which NVRTC cannot include. */
enum {
    KERNEL_MAX_INPUTS = 16,
    KERNEL_MAX_OUTPUTS = 8,
    KERNEL_MAX_CONSTANTS = 96,
    KERNEL_MAX_REDUCTIONS = 6
};

/* How a thread reaches its elements of one operand's row. */
enum walk {
    WALK_REPEATED,       /* the row has one element */
    WALK_PACKED,         /* by aligned runs, with one load or store for each */
    WALK_ADJACENT,       /* one at a time, with a step of 1 */
    WALK_STRIDED,        /* one at a time, with any step */
    WALK_PACKED_PIECES,  /* as WALK_PACKED, with a jump after each piece of the row */
    WALK_STRIDED_PIECES, /* as WALK_STRIDED, with such a jump */
    WALK_STAGED /* an output's: its warp stores whole rows together, through shared memory */
};

struct row_operand {
    void *data;
    long long strides[3]; /* between sheets, lines and rows */
    long long step, jump;
};

/* The rows lie in sheets of `height` lines of `width` places. A team of threads may work on the
 * same place in several successive lines, which make a band. */
struct row_space {
    long long height, width, bands;
    struct divisor by_width, by_bands, by_piece_length;
    long long teams; /* that have rows: one for each place of each band */
    int length;      /* of a held row */
};

struct compound_arguments {
    struct row_space rows;
    unsigned *fault;
    struct row_operand inputs[KERNEL_MAX_INPUTS], outputs[KERNEL_MAX_OUTPUTS];
    struct fused_constant constants[KERNEL_MAX_CONSTANTS];
    struct reduce_pass passes[KERNEL_MAX_REDUCTIONS];
};
