#include "ops/registry/primitives.h"

#include "ops/rules/rules.h"

// clang-format off
const struct op primitives[] = {
    /* Masks, scatters and searches. */
    {"mask_offsets", FAMILY_LAYOUT, {ROLE_CONDITION}, rule_mask_offsets,
     .help = "Counts the true elements of a bool vector, for compact and mask_positions.",
     .outputs = (const char *const[]){"offsets", "count", NULL}},
    {"compact", FAMILY_LAYOUT, {ROLE_DATA, ROLE_CONDITION, ROLE_INDICES}, rule_compact,
     .options = {OPTION(TRUE_COUNT)}, .required = {OPTION(TRUE_COUNT)},
     .help = "The rows of a where the mask b is true; c is the mask's offsets."},
    {"mask_positions", FAMILY_LAYOUT, {ROLE_CONDITION, ROLE_INDICES}, rule_mask_positions,
     .options = {OPTION(TRUE_COUNT)}, .required = {OPTION(TRUE_COUNT)},
     .help = "The positions where the mask a is true; b is the mask's offsets.", .index_outputs = 1},
    {"scatter", FAMILY_LAYOUT, {ROLE_DATA, ROLE_INDICES, ROLE_DATA}, rule_scatter,
     .options = {OPTION(COMBINE), OPTION(UNIQUE)},
     .help = "a, with the rows at the indices b updated from the values c."},
    {"searchsorted", FAMILY_SORT, {ROLE_DATA, ROLE_DATA}, rule_searchsorted,
     .options = {OPTION(SIDE)},
     .help = "Where each of the values b would go in the sorted vector a.", .index_outputs = 1,
     .real_operands = 1 | 2},

    /* Order statistics and counting. */
    {"order_statistics", FAMILY_SORT, {ROLE_DATA, ROLE_INDICES}, rule_order_statistics,
     .help = "The elements that sorting each row of the matrix a would put at the positions b, "
             "which are clamped. b is a vector, or has a row for each of a's.",
     .real_operands = 1 | 2},
    {"bincount", FAMILY_REDUCE, {ROLE_INDICES}, rule_bincount, .options = {OPTION(BIN_COUNT)},
     "How often each number below length is in the vector a.", .required = {OPTION(BIN_COUNT)},
     .real_operands = 1},
    {"weighted_bincount", FAMILY_REDUCE, {ROLE_INDICES, ROLE_DATA}, rule_bincount,
     .options = {OPTION(BIN_COUNT)},
     "For each number below length, the float64 sum of b where the vector a has that number.",
     .required = {OPTION(BIN_COUNT)}, .real_operands = 1 | 2},
    {"histogram", FAMILY_REDUCE, {ROLE_DATA, ROLE_DATA}, rule_histogram,
     .help = "How many elements of a lie in each bin between the edges b. A bin includes its left "
             "edge, and the last its right edge too.", .real_operands = 1 | 2},

    {"nanmean", FAMILY_REDUCE, {ROLE_DATA}, rule_reduction, REDUCE_NANMEAN,
     .options = {OPTION(REDUCE_AXES), OPTION(KEEPDIMS)},
     .help = "The mean of the elements that are not NaN, in one pass."},

    {"extremes", FAMILY_REDUCE, {ROLE_DATA}, rule_extremes,
     .help = "The minimum and the maximum of a float32 array, in one pass.", .real_operands = 1},

    /* Linear algebra, on stacks of matrices. ops/work_linalg.h has the details. */
    {"lu", FAMILY_MATMUL, {ROLE_DATA}, rule_lu, DECOMPOSE_LU, .options = {OPTION(CHECK_SINGULAR)},
     .help = "L and U in one matrix, with a[permutation] = L @ U, and the permutation's sign.",
     .outputs = (const char *const[]){"lu", "permutation", "sign", NULL}},
    {"solve_triangular", FAMILY_MATMUL, {ROLE_DATA, ROLE_DATA}, rule_solve_triangular,
     .options = {OPTION(LOWER), OPTION(UNIT_DIAGONAL)},
     .help = "x, with a @ x = b for one triangle of a. The stacks do not broadcast."},
    {"solve_small", FAMILY_MATMUL, {ROLE_DATA, ROLE_DATA}, rule_solve_small, DECOMPOSE_SOLVE,
     .help = "x, with a @ x = b, for matrices of up to 32 rows. The stacks do not broadcast."},
    {"invert_small", FAMILY_MATMUL, {ROLE_DATA}, rule_invert_small, DECOMPOSE_INVERT,
     .help = "The inverses of matrices of up to 32 rows."},
    {"cholesky", FAMILY_MATMUL, {ROLE_DATA}, rule_cholesky, DECOMPOSE_CHOLESKY,
     .help = "From a's lower triangle, a matrix with L in its own, and anything above that."},
    {"qr", FAMILY_MATMUL, {ROLE_DATA}, rule_qr, DECOMPOSE_QR, .options = {OPTION(Q_COLUMNS)},
     .help = "Q; R with the Householder reflectors below it; and their factors.",
     .outputs = (const char *const[]){"q", "packed", "tau", NULL}},
    {"eigh", FAMILY_MATMUL, {ROLE_DATA}, rule_spectrum, DECOMPOSE_EIGH, .options = {OPTION(VECTORS)},
     .help = "The rising eigenvalues of a Hermitian matrix, from its lower triangle, and vectors.",
     .outputs = (const char *const[]){"values", "vectors", NULL}},
    {"svd", FAMILY_MATMUL, {ROLE_DATA}, rule_spectrum, DECOMPOSE_SVD, .options = {OPTION(VECTORS)},
     .help = "The falling singular values of a square matrix, and its vectors.",
     .outputs = (const char *const[]){"s", "u", "vh", NULL}},
    {"eig", FAMILY_MATMUL, {ROLE_DATA}, rule_spectrum, DECOMPOSE_EIG, .options = {OPTION(VECTORS)},
     .help = "Eigenvalues and right eigenvectors, as LAPACK's geev packs them. A real matrix's "
             "values are a row of real parts and a row of imaginary parts.",
     .outputs = (const char *const[]){"values", "vectors", NULL}},

    /* Fourier transforms along the last axis, with no scaling. */
    {"fft", FAMILY_MATMUL, {ROLE_DATA}, rule_fft, FFT_FORWARD, .options = {OPTION(INVERSE)},
     .help = "Of complex rows."},
    {"rfft", FAMILY_MATMUL, {ROLE_DATA}, rule_fft, FFT_FROM_REAL,
     .help = "The first n // 2 + 1 terms for real rows of length n."},
    {"irfft", FAMILY_MATMUL, {ROLE_DATA}, rule_fft, FFT_TO_REAL, .options = {OPTION(POINTS)},
     .help = "Real rows of length n, from that many terms.", .required = {OPTION(POINTS)}},

    /* Elementwise. */
    {"wrap_index", FAMILY_BINARY, {ROLE_INDICES, ROLE_DATA}, rule_wrap_index, FUNCTION_WRAP_INDEX,
     .help = "The indices a as int64, counted from 0, for an axis whose length is the bare integer "
     "b. Negative ones count from the end, and one out of range is an error."},
    {"make_complex", FAMILY_BINARY, {ROLE_DATA, ROLE_DATA}, rule_make_complex,
     .help = "The complex numbers with the real parts a and the imaginary parts b.",
     .real_operands = 1 | 2},

    {.name = NULL},
};
// clang-format on
