#include "cuda/matmul/choice.h"

#include "base/common.h"

enum {
    AMPERE = 80, /* the first with TF32, and with the instructions that split uses */
    HOPPER = 90,
    /* cuBLAS pads small matrices to whole tiles. These are m * n * k and m * n. */
    TINY_MAX_PRODUCTS = 1024,
    TINY_MAX_RESULT = 16,
    /* A result this thin, or this small, would leave most of one of our tiles empty. */
    THIN_MAX_SIDE = 4,
    THIN_MAX_RESULT = 256,
    /* Converting float32 pays once each value is used often and the tiles fill the GPU. */
    SPLIT_MIN_SIDE = 512,
    SPLIT_MIN_RESULT = 1 << 21,
    WIDENED_MIN_SIDE = 2048,
    /* cuBLAS reads longer rows at full speed, and fills its tiles with wider results. */
    TALL_MIN_ROWS = 1 << 14,
    TALL_MAX_K = 128,
    TALL_MAX_COLUMNS = 8,
    TALL_MAX_FACTORS = 64,      /* k * n, if there are several columns */
    TALL_MAX_LEADING = 1 << 20, /* so that a block's offsets fit in an int */
    /* Slabs save a launch, but are slower at the arithmetic. */
    SLABS_MIN_K = 64,
    SLABS_MAX_K = 768,   /* or twice that, if the tiles keep half of the GPU busy */
    SLABS_MAX_TILES = 3, /* this and the next are for each multiprocessor */
    SLABS_MAX_SLABS = 36
};

static size_t result_count(const struct matmul *matmul) {
    return size_multiply(matmul->m, matmul->n);
}

static int64_t shortest_side(const struct matmul *matmul) {
    return MIN(MIN(matmul->m, matmul->n), matmul->k);
}

static bool is_tiny(const struct matmul *matmul) {
    return result_count(matmul) <= TINY_MAX_RESULT ||
           size_multiply(result_count(matmul), matmul->k) <= TINY_MAX_PRODUCTS;
}

static bool is_thin(const struct matmul *matmul) {
    return MIN(matmul->m, matmul->n) <= THIN_MAX_SIDE || result_count(matmul) <= THIN_MAX_RESULT;
}

static bool is_tall(const struct matmul *matmul) {
    if ((matmul->dtype != DTYPE_FLOAT32 && matmul->dtype != DTYPE_FLOAT64) || matmul->batch > 1 ||
        matmul->a.transposed || matmul->m < TALL_MIN_ROWS || matmul->n > TALL_MAX_COLUMNS ||
        MAX(matmul->a.leading, matmul->b.leading) > TALL_MAX_LEADING)
        return false;
    if (matmul->n == 1)
        return matmul->k <= TALL_MAX_K;
    return matmul->k <= MIN(4 * matmul->n, TALL_MAX_FACTORS / matmul->n);
}

int64_t slab_tile_count(const struct matmul *matmul) {
    return matmul->batch * divide_up(matmul->m, SLAB_TILE_ROWS) *
           divide_up(matmul->n, SLAB_TILE_COLUMNS);
}

/* Whether a matrix can be read four elements at a time, at offsets that fit in an int. */
static bool has_whole_pieces(struct matrix_layout layout, int64_t rows, int64_t columns) {
    const int64_t lines = layout.transposed ? columns : rows;
    const int64_t line_length = layout.transposed ? rows : columns;
    return (line_length | layout.leading | layout.batch_stride) % 4 == 0 &&
           size_multiply(lines, layout.leading) <= INT32_MAX;
}

static bool suits_slabs(const struct gpu_attributes *gpu, const struct matmul *matmul) {
    const int64_t tiles = slab_tile_count(matmul), processors = gpu->multiprocessors;
    const int64_t longest = 2 * tiles >= processors ? 2 * SLABS_MAX_K : SLABS_MAX_K;
    return gpu->block_shared_memory >= SLAB_SHARED_MEMORY && !is_thin(matmul) &&
           matmul->k >= SLABS_MIN_K && matmul->k <= longest &&
           tiles <= SLABS_MAX_TILES * processors &&
           tiles * divide_up(matmul->k, SLAB_DEPTH) <= SLABS_MAX_SLABS * processors &&
           has_whole_pieces(matmul->a, matmul->m, matmul->k) &&
           has_whole_pieces(matmul->b, matmul->k, matmul->n);
}

/* Several GPUs run float64 at half float32's rate, but only Hopper's tensor cores multiply float64
 * faster than its other units multiply float32. */
static bool has_fast_float64(const struct gpu_attributes *gpu) {
    return gpu->float64_ratio == 2 && gpu->architecture == HOPPER;
}

int split_shared_memory(const struct gpu_attributes *gpu) {
    const bool runs_hopper_code = gpu->architecture == HOPPER && gpu->code_architecture == HOPPER;
    return (runs_hopper_code ? SPLIT_STAGES_ON_HOPPER : SPLIT_STAGES) * SPLIT_STAGE_SIZE;
}

static const char *why_not_split(const struct gpu_attributes *gpu, const struct matmul *matmul) {
    if (gpu->code_architecture < AMPERE)
        return "arrayd was built for an architecture below 80";
    if (gpu->block_shared_memory < split_shared_memory(gpu))
        return "this GPU has too little shared memory";
    if (shortest_side(matmul) < SPLIT_MIN_SIDE || result_count(matmul) < SPLIT_MIN_RESULT)
        return "it pays only with sides of 512 or more and a result of 2^21 elements or more";
    return NULL;
}

const char *why_precision_is_ignored(const struct gpu_attributes *gpu,
                                     const struct matmul *matmul) {
    if (matmul->precision == PRECISION_FULL)
        return NULL;
    if (gpu->architecture < AMPERE)
        return "it needs a GPU of compute capability 8.0 or later";
    if (matmul->precision == PRECISION_SPLIT)
        return why_not_split(gpu, matmul);
    return is_tiny(matmul) ? "the matrices are too small for tensor cores" : NULL;
}

enum matmul_choice choose_matmul(const struct gpu_attributes *gpu, const struct matmul *matmul) {
    if (dtype_is_complex(matmul->dtype))
        return MATMUL_CUBLAS;
    if (matmul->tiled)
        return is_thin(matmul) ? MATMUL_DOTS : MATMUL_TILED;
    if (is_tiny(matmul))
        return MATMUL_DOTS;
    if (matmul->precision == PRECISION_TF32)
        return MATMUL_CUBLAS;
    if (is_tall(matmul))
        return MATMUL_TALL;
    if (matmul->dtype != DTYPE_FLOAT32)
        return MATMUL_CUBLAS;
    if (suits_slabs(gpu, matmul))
        return MATMUL_SLABS;
    if (matmul->precision == PRECISION_SPLIT && !why_precision_is_ignored(gpu, matmul))
        return MATMUL_SPLIT;
    const bool widens = shortest_side(matmul) >= WIDENED_MIN_SIDE && has_fast_float64(gpu);
    return widens ? MATMUL_WIDENED : MATMUL_CUBLAS;
}
