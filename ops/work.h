/* The work that a backend is given: one record for each family of kernels, already normalised.
 *
 * The planner has settled types, broadcasting and axes, and has dealt with empty arrays, so no
 * size here is 0. Work holds no data, not even constants; all that comes in struct buffers. Arrays
 * are dense and row-major unless strides are given. Sizes and strides count elements.
 *
 * Reductions, scans, sorts, scatters, searches, counts and generated arrays are never complex. The
 * rules compose those that make sense from maps, and from work on the real and imaginary parts. */
#pragma once

#include <stdlib.h>

#include "base/array.h"
#include "base/common.h"
#include "ops/scalar/functions.h"
#include "ops/work_linalg.h"

enum {
    MAP_MAX_INPUTS = 32,
    MAP_MAX_CONSTANTS = 48,
    MAP_MAX_STEPS = 96,
    MAP_MAX_BOXES = 24,
    BOX_MAX_RANK = 5, /* of a map that has boxes */
    /* An input has a stride for each axis, and a box has two bounds. All must fit in the 4 KiB of
     * arguments that a GPU's kernel can take. */
    MAP_MAX_STRIDES_AND_BOUNDS = 176,
    STEP_MAX_ARGUMENTS = 3
};

struct map_argument {
    enum {
        FROM_INPUT,
        FROM_CONSTANT,
        FROM_STEP,
        FROM_BOX /* only as where's condition: whether the position is inside that box */
    } source;
    int index;
};

struct map_step {
    enum function function;
    enum dtype operand_dtype; /* for where, that of its second and third operands */
    enum dtype result_dtype;
    int argument_count;
    struct map_argument
        arguments[STEP_MAX_ARGUMENTS]; /* each already has the type that the function takes */
};

static inline enum dtype step_argument_dtype(const struct map_step *step, int position) {
    if (function_reads_a_table(step->function) && position == 1)
        return DTYPE_INT64;
    return step->function == FUNCTION_WHERE && position == 0 ? DTYPE_BOOL : step->operand_dtype;
}

/* What an input gives the steps at each position. */
enum input_kind {
    INPUT_ELEMENTS,
    INPUT_POSITIONS, /* it has no memory, and gives each element's offset, as int64 or uint64 */
    INPUT_ADDRESSES  /* where each element is, for a function that reads a table from there */
};

struct map_input {
    enum dtype dtype;
    int64_t strides[MAX_RANK]; /* 0 broadcasts; negative walks backwards from the pointer */

    /* A boxed input starts at its box's first corner, and has no elements outside the box. Steps
     * get some value for it there, which cannot make them fault and does not reach the result. */
    bool is_boxed;
    int box;

    /* Inputs with the same nonzero `array` are views of one array, of one type, and `offset` says
     * where each starts in it. A backend may then load an element once for several of them. */
    int array;
    int64_t offset;

    enum input_kind kind;
};

/* A block of a map's positions. Boxes let one map compute an array that is made of pieces, such as
 * a grid's new interior and its old border. */
struct map_box {
    int64_t start[BOX_MAX_RANK], length[BOX_MAX_RANK];
};

/* Evaluates the steps at every position of `shape` and writes the last one's result. Each step
 * rounds to its own type, so a fused chain gives the bits of its steps run one at a time.
 * Dimensions are merged wherever all inputs allow: dense inputs give rank 1 and stride 1. */
struct map {
    struct shape shape; /* rank 1 or more */
    int input_count, constant_count, step_count, box_count;
    const struct map_input *inputs;
    const struct map_step *steps;
    const struct map_box *boxes;

    /* The results go into a view, and the rest of its array stays as it is. An input may then be
     * that same view, or a part of the array that the view leaves out. */
    bool writes_view;
    int64_t output_strides[MAX_RANK];

    /* Advice to go through `tile_axis` and the last axis in tiles, since an input is transposed. */
    bool is_tiled;
    int tile_axis;

    /* Advice to generate a kernel even for a single step. One that is compiled ahead is slower at
     * broadcasting, since it must suit every layout. */
    bool deserves_own_kernel;
};

/* A map with room of its own for as much as it can have. */
struct map_buffer {
    struct map map;
    struct map_input inputs[MAP_MAX_INPUTS];
    struct map_step steps[MAP_MAX_STEPS];
    struct map_box boxes[MAP_MAX_BOXES];
};

static inline struct map *map_copy(struct map_buffer *buffer, const struct map *map) {
    for (int index = 0; index < map->input_count; index++)
        buffer->inputs[index] = map->inputs[index];
    for (int index = 0; index < map->step_count; index++)
        buffer->steps[index] = map->steps[index];
    for (int index = 0; index < map->box_count; index++)
        buffer->boxes[index] = map->boxes[index];
    buffer->map = *map;
    buffer->map.inputs = buffer->inputs;
    buffer->map.steps = buffer->steps;
    buffer->map.boxes = buffer->boxes;
    return &buffer->map;
}

static inline enum dtype map_result_dtype(const struct map *map) {
    return map->steps[map->step_count - 1].result_dtype;
}

/* Whether the map only reads its inputs by their strides, and writes a dense result. */
static inline bool map_is_plain(const struct map *map) {
    for (int index = 0; index < map->input_count; index++)
        if (map->inputs[index].kind == INPUT_POSITIONS)
            return false;
    return map->box_count == 0 && !map->writes_view && !map->is_tiled;
}

/* Whether an input's elements are adjacent along `axis`, and not along the last one. */
static inline bool input_is_transposed(const struct map *map, int index, int axis) {
    const struct map_input *input = &map->inputs[index];
    return input->kind == INPUT_ELEMENTS && llabs(input->strides[axis]) == 1 &&
           llabs(input->strides[map->shape.rank - 1]) > 1;
}

/* The offset that an input would have at the map's first position. It is 0 unless it is boxed. */
static inline int64_t input_origin(const struct map *map, int index) {
    const struct map_input *input = &map->inputs[index];
    int64_t origin = 0;
    for (int axis = 0; input->is_boxed && axis < map->shape.rank; axis++)
        origin -= map->boxes[input->box].start[axis] * input->strides[axis];
    return origin;
}

/* An array seen as (outer, length, inner), with the work running along `length`. */
struct extent {
    int64_t outer, length, inner;
};

enum reduction {
    /* Integers and bools give int64 (uint64 if unsigned) and wrap; floats keep their type. */
    REDUCE_SUM,
    REDUCE_PROD,
    /* These keep the type. */
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_EXTREMES, /* of float32 only: the minimum and the maximum, side by side in a uint64 */
    /* Integers and bools give float64; floats keep their type. */
    REDUCE_MEAN,
    REDUCE_NANMEAN, /* of the elements that are not NaN */
    REDUCE_VAR,
    REDUCE_STD,
    REDUCE_NORM_1,
    REDUCE_NORM_2,
    REDUCE_NORM_INF,
    /* These give int64. */
    REDUCE_ARGMIN,
    REDUCE_ARGMAX,
    REDUCE_COUNT, /* of non-zeros */
    /* These give bool. */
    REDUCE_ANY,
    REDUCE_ALL,
};

/* Writes (outer, inner). The order of operations depends on the extent and the type alone. */
struct reduce {
    enum reduction reduction;
    enum dtype dtype, result_dtype;
    struct extent extent;
    double divisor; /* var and std: length - ddof, or 0 if that is less */
    /* If set, the elements are this map's results in row-major order, and the inputs are its. */
    const struct map *source;
    /* A GPU divides it up as it would 64-bit elements, to share a kernel with such a reduction.
     * Only for one whose result does not depend on the order. */
    bool is_divided_as_wide;
};

struct scan {
    enum reduction reduction; /* sum, prod, min or max */
    enum dtype dtype, result_dtype;
    struct extent extent;
    bool exclusive; /* starts at 0, 1, the type's highest value or its lowest (floats: infinite) */
};

/* Orders each row stably, NaN last in both directions and -0.0 equal to 0.0, and writes its first
 * `keep` entries: output 0 has the values, bit for bit, and output 1 their int64 positions. */
struct sort {
    enum dtype dtype;
    int64_t rows, length, keep;
    bool descending;
    bool values, indices; /* which outputs are wanted; the other's pointer is NULL */
};

/* Writes (rows, count): the elements that sorting each row of input 0 would put at the int64 ranks
 * of input 1. Ranks out of range are clamped. Each result is an element of its row, but which of
 * the zeros or of the NaNs may differ from a stable sort's. */
struct order_statistics {
    enum dtype dtype;
    int64_t rows, length, count;
    bool ranks_per_row; /* ranks are (rows, count) and not (count) */
};

/* Writes `length` int64 counts of how often each number is among the `count` of input 0. With
 * weights as input 1, writes their float64 sums instead, in an order that the record and the
 * indices fix. An index that is negative or not below `length` is FAULT_INDEX. */
struct bincount {
    enum dtype dtype;        /* an integer type or bool */
    enum dtype weight_dtype; /* float32, float64, or DTYPE_NONE for no weights */
    int64_t count, length;
};

/* Writes int64 counts of the elements of input 0 between the `bins` + 1 edges of input 1. A bin
 * includes its left edge, and the last its right edge too. Other elements are left out. An edge
 * that is NaN or below the one before is FAULT_ORDER. */
struct histogram {
    enum dtype
        dtype; /* int64 or uint64, as the edges are; or float32 or float64, with float64 edges */
    int64_t count, bins;
};

enum precision {
    PRECISION_FULL,
    PRECISION_SPLIT,
    PRECISION_TF32
};

/* Element (i, j) of matrix n is at n * batch_stride + (transposed ? j * leading + i
 * : i * leading + j). `leading` is at least the length of a stored row. */
struct matrix_layout {
    bool transposed;
    int64_t leading;
    int64_t batch_stride; /* 0 uses one matrix for the whole batch; never negative */
};

/* (batch, m, k) times (batch, k, n) gives (batch, m, n), all of one type. */
struct matmul {
    enum dtype dtype;
    int64_t batch, m, n, k;
    struct matrix_layout a, b;
    enum precision precision; /* other than full only for float32 */
    bool tiled; /* our own kernel; always set for integers and bools, never for complex */
};

/* Picks along `length` of input 0 by the int64 indices of input 1, and writes (outer, count,
 * inner). Negative indices count from the end. One out of range is FAULT_INDEX and gives 0. Its
 * numbers are `length` and `inner` again, which a map needs if it does the gather's work. */
struct gather {
    enum dtype dtype;
    struct extent extent;
    int64_t count;
    bool indices_per_row; /* indices are (outer, count) and not (count) */
};

/* Copies a dense input into a strided view, and leaves the rest of the output's array as it is. The
 * view is made of rows, each of `width` adjacent elements. No two rows overlap. */
struct splice {
    enum dtype dtype;
    int64_t width;
    struct shape rows;         /* rank 1 or more */
    int64_t strides[MAX_RANK]; /* between rows; negative walks backwards from the pointer */
};

enum {
    MASK_TILE = 4096 /* a mask is counted in tiles of this many elements; the last may be short */
};

/* Writes int64s: a 0, and then the number of true elements in each tile of a bool vector. Their
 * running sum is the mask's offsets: where each tile's rows go in a compaction, and the total. */
struct count_mask {
    int64_t length;
};

/* Keeps the rows of input 2, (length, width), that the mask in input 0 marks, and writes (count,
 * width). Input 1 has the mask's offsets. If they or `count` do not match the mask, that is
 * FAULT_MASK_COUNT. */
struct compact {
    enum dtype dtype;
    int64_t length, width, count;
    bool positions; /* there is no input 2, and the rows' int64 positions are written */
};

/* On bools, add and max are "or", and multiply and min are "and". */
enum combine {
    COMBINE_SET,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MIN,
    COMBINE_MAX
};

/* Updates its output, (length, width), in place. Input 0 has the int64 indices of `count` rows, and
 * input 1, (count, width), an update for each. Negative indices count from the end, and one out of
 * range is FAULT_INDEX. The updates of one row keep their order, but a backend may group them in
 * any way that depends on the indices alone. */
struct scatter {
    enum dtype dtype;
    enum combine combine;
    int64_t length, width, count;
    bool unique; /* no row comes twice; if one does, some of its updates may be lost */
};

/* Writes the int64 place, from 0 to `length`, at which each of the `count` values of input 1 would
 * go into input 0, which is in the order that an ascending sort gives. Its launch has one
 * number, a copy of `length`, which a map needs if it does the search's work. */
struct search {
    enum dtype dtype;
    int64_t length, count;
    bool right; /* after the elements that equal the value, and not before them */
};

enum pattern {
    /* Its numbers are the start and the step: float64 for a float type, else uint64, which wraps.
     */
    GENERATE_RANGE,
    GENERATE_EYE,
    /* The number of these two is a uint64 seed. */
    GENERATE_UNIFORM,
    GENERATE_NORMAL
};

/* Element i depends only on i, this record and the launch's numbers. */
struct generate {
    enum pattern pattern;
    enum dtype dtype; /* range: not bool; uniform and normal: a float */
    int64_t count;
    int64_t side; /* eye: count is side * side */
};

/* X(CONSTANT, name) for each kind of work but maps and compounds (ops/compound.h), whose records
 * are too large to copy about. */
#define WORK_RECORDS(X)                                                                            \
    X(REDUCE, reduce)                                                                              \
    X(SCAN, scan)                                                                                  \
    X(SORT, sort)                                                                                  \
    X(ORDER_STATISTICS, order_statistics)                                                          \
    X(BINCOUNT, bincount)                                                                          \
    X(HISTOGRAM, histogram)                                                                        \
    X(MATMUL, matmul)                                                                              \
    X(GATHER, gather)                                                                              \
    X(SPLICE, splice)                                                                              \
    X(COUNT_MASK, count_mask)                                                                      \
    X(COMPACT, compact)                                                                            \
    X(SCATTER, scatter)                                                                            \
    X(SEARCH, search)                                                                              \
    X(GENERATE, generate)                                                                          \
    X(DECOMPOSITION, decomposition)                                                                \
    X(TRIANGULAR_SOLVE, triangular_solve)                                                          \
    X(FFT, fft)

enum work_kind {
    WORK_MAP,
    WORK_COMPOUND,
#define X(CONSTANT, name) WORK_##CONSTANT,
    WORK_RECORDS(X)
#undef X
};

struct work {
    enum work_kind kind;
    union {
        const struct map *map;
        const struct compound *compound;
#define X(CONSTANT, name) struct name name;
        WORK_RECORDS(X)
#undef X
    };
};

/* The map that some work evaluates, or NULL if it has none. */
static inline const struct map *work_map(const struct work *work) {
    if (work->kind == WORK_MAP)
        return work->map;
    return work->kind == WORK_REDUCE ? work->reduce.source : NULL;
}

static inline void work_set_map(struct work *work, const struct map *map) {
    if (work->kind == WORK_MAP)
        work->map = map;
    else
        work->reduce.source = map;
}

/* Whether each element of input 1 may lead the work to any part of input 0, its table. */
static inline bool work_reads_a_table(const struct work *work) {
    return work->kind == WORK_GATHER || work->kind == WORK_SEARCH;
}

static inline bool map_has_complex(const struct map *map) {
    for (const struct map_step *step = map->steps; step < map->steps + map->step_count; step++)
        if (dtype_is_complex(step->operand_dtype) || dtype_is_complex(step->result_dtype))
            return true;
    return false;
}

static inline bool map_is_compiled_on_use(const struct map *map) {
    if (map->step_count > 1 || map->deserves_own_kernel || !map_is_plain(map) ||
        map_has_complex(map))
        return true;
    const enum function_compiled compiled = function_lookup(map->steps[0].function)->compiled;
    return compiled == COMPILED_ON_USE ||
           (compiled == COMPILED_FLOAT32 && map->steps[0].operand_dtype != DTYPE_FLOAT32);
}

/* Whether a GPU runs this work with a generated kernel, which NVRTC compiles at its first use. */
static inline bool work_is_compiled_on_use(const struct work *work) {
    const struct map *map = work_map(work);
    return work->kind == WORK_COMPOUND ||
           (map && (work->kind != WORK_MAP || map_is_compiled_on_use(map)));
}

/* Whether a backend hands this work to a library, which may have to be loaded, and may wait for
 * the device. */
static inline bool work_may_block(const struct work *work) {
    return work->kind == WORK_DECOMPOSITION || work->kind == WORK_TRIANGULAR_SOLVE ||
           work->kind == WORK_FFT;
}

enum {
    BUFFER_ALIGNMENT = 256
};

/* The next aligned part of a workspace, of which `used` bytes are taken. With a NULL workspace it
 * only adds up the sizes, so one function can both measure a layout and place it. */
static inline void *workspace_take(char *workspace, size_t *used, size_t size) {
    void *part = workspace ? workspace + *used : NULL;
    *used = size_round_up(size_add(*used, size), BUFFER_ALIGNMENT);
    return part;
}

/* How a kernel that runs on the calling thread is stopped. It calls `check`, unless that is NULL,
 * several times a second. If a check fails, the kernel gives up and its call fails with that error.
 * A GPU's kernels cannot be stopped, so it checks only between the calls that a batch takes. */
struct interrupt {
    bool (*check)(void *argument, struct error *error);
    void *argument;
};

static inline bool interrupt_check(struct interrupt interrupt, struct error *error) {
    return !interrupt.check || interrupt.check(interrupt.argument, error);
}

/* Where one launch reads and writes.
 * - Workspace and whole arrays start at a multiple of BUFFER_ALIGNMENT. An input that is a slice,
 *   and an output that is a view, are aligned only for their type.
 * - Outputs and workspace overlap nothing, and start with stale bytes unless the work updates its
 *   output in place. Inputs are never written, except by a map that writes a view.
 * - Inputs and outputs of a small job are host memory that the device maps: no atomics on them. */
struct buffers {
    const void *const *inputs;
    void *const *outputs; /* one that nothing uses is NULL */
    void *workspace;
    const union element *numbers; /* such as a map's constants; in host memory */
    unsigned *fault; /* a kernel that meets bad data stores an enum fault here, and carries on */
    unsigned *split_refused; /* precision=split stores 1 here if the values need full precision */
    const struct jit_kernel *kernel; /* for work that is compiled on use, if the backend compiles */
    struct interrupt interrupt;
    /* The lengths of the three arrays above, which last only for the call. */
    int input_count, output_count, number_count;
};
