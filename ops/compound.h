/* A compound is one kernel that does the work of several maps, reductions and scans, its parts.
 * They share their inputs, and hand on their results without going through memory.
 *
 * All its reductions and scans have one extent, so they see the elements as outer * inner rows of
 * `length`. A map has a result for each element, or for each row. A softmax, for instance, has four
 * parts: each row's maximum, each element's exponential, each row's sum, and each element's
 * quotient.
 *
 * A compound gives the bits that its parts would give, run one at a time. None is complex. */
#pragma once

#include "ops/work.h"

enum {
    COMPOUND_MAX_PARTS = 64,
    COMPOUND_MAX_REDUCTIONS = 6, /* and scans */
    COMPOUND_MAX_INPUTS = 16,
    COMPOUND_MAX_OUTPUTS = 8,
    COMPOUND_MAX_CONSTANTS = 96,
    COMPOUND_MAX_STEPS = 512, /* of all its maps */
    COMPOUND_ROW_AXES = 3,
    NOT_AN_OUTPUT = -1
};

/* A row that is short enough is held in registers. */
enum {
    SHORT_ROW_LENGTH = 15,       /* by one thread */
    HELD_ROW_LENGTH = 16384,     /* by up to a block, if its elements are adjacent */
    MOST_HELD_BYTES = 208 << 10, /* by a block that takes all of a multiprocessor's registers... */
    MANY_LONG_ROWS = 256         /* ...if there are enough rows to fill a GPU that way */
};

static inline bool rows_are_held(struct extent extent) {
    const int64_t most =
        extent.outer >= MANY_LONG_ROWS ? MOST_HELD_BYTES / (int)sizeof(float) : HELD_ROW_LENGTH;
    return extent.length <= (extent.inner == 1 ? most : (int64_t)SHORT_ROW_LENGTH);
}

/* A GPU scans rows of these lengths with the teams that would reduce them, so such a scan can be a
 * part. Shorter rows would have too few threads to read together, and longer ones too many to agree
 * quickly. The threads must agree after each load, which pays only if that is of 4 elements. */
static inline bool rows_are_scanned_by_teams(struct extent extent) {
    return extent.inner == 1 && extent.length >= 64 && extent.length <= 1024 &&
           extent.length % 4 == 0;
}

/* An input or an output. */
struct compound_operand {
    enum dtype dtype;
    int64_t strides[COMPOUND_ROW_AXES]; /* between rows */
    int64_t step;                       /* along a row */
    int64_t jump;         /* is added to that step from one piece of a row to the next */
    enum input_kind kind; /* elements or addresses */
};

static inline bool operand_varies_in_rows(const struct compound_operand *operand) {
    return operand->step != 0 || operand->jump != 0;
}

struct compound_part {
    const struct map *map; /* `sources` stand in for its inputs' strides */
    struct reduce reduce;  /* if there is no map. It has no source of its own */
    bool is_per_row;       /* as a reduction is; see part_is_scan */
    struct map_argument sources[MAP_MAX_INPUTS]; /* FROM_STEP means an earlier part */
    int first_constant;
    int output;
};

/* A part may read a reduction's result only if the rows are held. If they are not, either all the
 * reductions are divided up as for 64-bit elements, or none is. With no
 * reduction, each element is a row. */
struct compound {
    struct extent extent;
    int64_t rows[COMPOUND_ROW_AXES]; /* their shape, which starts with 1s if it has fewer axes */
    /* A row that runs along two axes, as a window of an image does, is in several pieces of this
     * length. Any other is one piece. */
    int64_t piece_length;
    int input_count, output_count, constant_count, part_count;
    struct compound_operand inputs[COMPOUND_MAX_INPUTS], outputs[COMPOUND_MAX_OUTPUTS];
    const struct compound_part *parts;
};

static inline bool part_is_reduction(const struct compound_part *part) {
    return !part->map && part->is_per_row;
}

/* An inclusive scan is written as a reduction that has a result for each element. */
static inline bool part_is_scan(const struct compound_part *part) {
    return !part->map && !part->is_per_row;
}

static inline struct scan part_as_scan(const struct compound_part *part) {
    const struct reduce *reduce = &part->reduce;
    return (struct scan){reduce->reduction, reduce->dtype, reduce->result_dtype, reduce->extent,
                         .exclusive = false};
}

static inline int part_source_count(const struct compound_part *part) {
    return part->map ? part->map->input_count : 1;
}

static inline enum dtype part_dtype(const struct compound_part *part) {
    return part->map ? map_result_dtype(part->map) : part->reduce.result_dtype;
}
