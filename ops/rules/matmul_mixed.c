/* Products whose operands differ in type, where one is too large to convert whole: a float32 matrix
 * would need three times its memory to meet a float64 vector.
 *
 * A matrix times a vector is the sum of an elementwise product, which runs as one fused kernel that
 * converts each element as it reads it. Any other product is cut into blocks, which are converted
 * and multiplied one at a time. Neither depends on how much memory is free, so a request gives the
 * same bits every time. */
#include "base/common.h"
#include "ops/rules/matmul.h"

/* A block is an eighth of the converted operand, within these sizes. A GPU would spend most of its
 * time launching smaller ones. */
#ifndef MIN_BLOCK_SIZE /* the fuzzer's are small */
#define MIN_BLOCK_SIZE (8 * MIB)
#endif
#define MAX_BLOCK_SIZE (64 * MIB)

enum {
    BLOCKS_WANTED = 8,
    /* Each block makes the plan larger, so a job has a budget of blocks. One product may use a
     * quarter of what is left, but at least BLOCKS_WANTED. Its blocks are made larger until they
     * are that few. */
    BLOCKS_PER_JOB = 2048,
    /* Long cuts fall at multiples of this, which keeps blocks aligned and BLAS's tiles full. */
    CUT_UNIT = 256,
    /* In place of an axis of the result: the columns of a and the rows of b, which are summed. */
    INNER_AXIS = -1
};

static size_t converted_size(const struct product *product, int side) {
    const struct value *operand = &product->operands[side];
    const enum dtype dtype = product->result.dtype;
    return operand->dtype == dtype ? 0 : (size_t)shape_count(&operand->shape) * dtype_size(dtype);
}

static size_t largest_conversion(const struct product *product) {
    return MAX(converted_size(product, 0), converted_size(product, 1));
}

bool product_has_large_conversion(const struct product *product) {
    return largest_conversion(product) > MIN_BLOCK_SIZE;
}

static int64_t inner_length(const struct product *product) {
    return product->operands[0].shape.dims[product->result.shape.rank - 1];
}

/* As in the kernels, products of 16-bit floats are added up in float32. */
static enum dtype sum_dtype(enum dtype dtype) {
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16 ? DTYPE_FLOAT32 : dtype;
}

static const struct value *cast(struct graph *graph, const struct value *value, enum dtype dtype) {
    return graph_cast(graph, (struct named_value){"matmul", value}, dtype);
}

static const struct value *with_fusion(const struct value *value, enum fusion_rule rule) {
    if (value)
        value->storage->fusion = rule;
    return value;
}

/* Matrix times vector. */

/* Whether the product has just one term for each element of that operand. */
static bool is_used_once(const struct product *product, int side) {
    return (size_t)shape_count(&product->operands[side].shape) ==
           size_multiply(shape_count(&product->result.shape), inner_length(product));
}

bool product_is_matrix_vector(const struct product *product) {
    return is_used_once(product, 0) || is_used_once(product, 1);
}

/* A cast is fused only if it has the shape of the step that reads it, so it is broadcast first. */
static const struct value *factor(struct graph *graph, struct value operand,
                                  const struct shape *shape, enum dtype dtype) {
    value_broadcast(&operand, shape);
    const struct value *view = graph_view(graph, &operand);
    return operand.dtype == dtype ? view : with_fusion(cast(graph, view, dtype), FUSE_ALWAYS);
}

const struct value *product_add_as_reduction(struct graph *graph, const struct product *product) {
    const int side = is_used_once(product, 0) ? 0 : 1, last = product->result.shape.rank - 1;
    /* The terms are taken in the order in which the matrix lies in memory. */
    const bool turn = matrix_is_column_major(&product->operands[side]);
    struct value matrix = product->operands[side], vector = product->operands[1 - side];
    if (turn)
        matrix = matrix_transposed(matrix);
    else
        vector = matrix_transposed(vector);
    bool summed[MAX_RANK] = {false};
    summed[last - (turn ? 1 - side : side)] = true;

    const enum dtype dtype = sum_dtype(product->result.dtype);
    const struct value *factors[2];
    factors[0] = factor(graph, matrix, &matrix.shape, dtype);
    factors[1] = factor(graph, vector, &matrix.shape, dtype);
    const struct value *terms = with_fusion(
        graph_map(graph, FUNCTION_MULTIPLY, 2, factors, dtype, &matrix.shape), FUSE_ALWAYS);
    return cast(graph, reduce_along(graph, REDUCE_SUM, terms, summed), product->result.dtype);
}

/* Blocks. */

/* Divides an axis of the result, or INNER_AXIS, into pieces. The last may be shorter. */
struct cut {
    int axis;
    int64_t length, step;
};

/* Chooses which of an operand's axes to cut. A batch axis comes first, since that leaves whole
 * matrices. Cutting the inner axis leaves partial results to add up, which pays only if the result
 * is small. */
static int choose_axis(const struct product *product, int side, size_t block_size) {
    const struct shape *shape = &product->operands[side].shape;
    for (int axis = 0; axis < shape->rank - 2; axis++)
        if (shape->dims[axis] > 1)
            return axis;
    const int outer = shape->rank - 2 + side;
    const bool is_result_small = value_bytes(&product->result) <= block_size / 4;
    const bool cuts_inner =
        shape->dims[outer] == 1 || (is_result_small && inner_length(product) > shape->dims[outer]);
    return cuts_inner ? INNER_AXIS : outer;
}

/* Cuts the operand whose conversion is the larger into even pieces that fit a block. Where one row
 * or matrix is more than a block, the pieces have to be cut again. */
static struct cut choose_cut(const struct product *product, size_t block_size) {
    const int side = converted_size(product, 0) < converted_size(product, 1);
    const int axis = choose_axis(product, side, block_size);
    const enum dtype dtype = product->result.dtype;
    const int64_t length =
        axis == INNER_AXIS ? inner_length(product) : product->result.shape.dims[axis];
    const size_t slice_size = (size_t)(shape_count(&product->operands[side].shape) / length) *
                              dtype_size(axis == INNER_AXIS ? sum_dtype(dtype) : dtype);
    const int64_t fitting = MAX((int64_t)(block_size / slice_size), 1);
    const int64_t unit = fitting >= CUT_UNIT ? CUT_UNIT : 1;
    const int64_t pieces = divide_up(length, fitting - fitting % unit);
    return (struct cut){axis, length, divide_up(divide_up(length, pieces), unit) * unit};
}

/* The piece of the product that begins at `start`. Its result is a view of the piece's place in the
 * whole result, and may be neither dense nor aligned. */
static struct product piece_at(struct product product, struct cut cut, int64_t start) {
    const int64_t length = MIN(cut.step, cut.length - start);
    const int row = product.result.shape.rank - 2, column = row + 1;
    if (cut.axis == INNER_AXIS) {
        value_narrow(&product.operands[0], column, start, length);
        value_narrow(&product.operands[1], row, start, length);
        product.result.dtype = sum_dtype(product.result.dtype);
        return product;
    }
    if (cut.axis != column)
        value_narrow(&product.operands[0], cut.axis, start, length);
    if (cut.axis != row)
        value_narrow(&product.operands[1], cut.axis, start, length);
    value_narrow(&product.result, cut.axis, start, length);
    return product;
}

/* An upper bound on the number of blocks: it takes every piece to be as long as the first. */
static size_t count_blocks(struct product product, size_t block_size) {
    size_t count = 1;
    while (largest_conversion(&product) > block_size) {
        const struct cut cut = choose_cut(&product, block_size);
        count = size_multiply(count, divide_up(cut.length, cut.step));
        product = piece_at(product, cut, 0);
    }
    return count;
}

static bool add_blocks(struct graph *graph, struct product product, size_t block_size);

/* Computes a piece into storage of its own. */
static const struct value *add_apart(struct graph *graph, struct product piece, size_t block_size) {
    const struct value *result = graph_array(graph, piece.result.dtype, &piece.result.shape);
    if (!result)
        return NULL;
    piece.result = *result;
    return add_blocks(graph, piece, block_size) ? result : NULL;
}

static bool join_pieces(struct graph *graph, const struct product *product, struct cut cut,
                        size_t block_size) {
    for (int64_t start = 0; start < cut.length; start += cut.step) {
        const struct product piece = piece_at(*product, cut, start);
        const struct value *place = &piece.result;
        const bool in_place = value_is_dense(place) &&
                              place->offset * dtype_size(place->dtype) % BUFFER_ALIGNMENT == 0;
        if (!(in_place ? add_blocks(graph, piece, block_size)
                       : graph_splice(graph, add_apart(graph, piece, block_size),
                                      graph_view(graph, place)) != NULL))
            return false;
    }
    return true;
}

/* The additions are not fused, since that would keep several partial results at once. */
static bool sum_pieces(struct graph *graph, const struct product *product, struct cut cut,
                       size_t block_size) {
    const struct value *result = &product->result;
    const struct value *sum = add_apart(graph, piece_at(*product, cut, 0), block_size);
    for (int64_t start = cut.step; sum && start < cut.length; start += cut.step) {
        const struct value *terms[] = {
            sum, add_apart(graph, piece_at(*product, cut, start), block_size)};
        sum = with_fusion(graph_map(graph, FUNCTION_ADD, 2, terms, sum->dtype, &result->shape),
                          FUSE_NEVER);
    }
    return graph_splice(graph, cast(graph, sum, result->dtype), graph_view(graph, result));
}

static bool add_blocks(struct graph *graph, struct product product, size_t block_size) {
    if (largest_conversion(&product) <= block_size)
        return product_add_whole(graph, product);
    const struct cut cut = choose_cut(&product, block_size);
    if (cut.axis == INNER_AXIS)
        return sum_pieces(graph, &product, cut, block_size);
    /* A small operand is converted once, and not for each piece. */
    for (int side = 0; side < 2; side++)
        if (converted_size(&product, side) <= block_size && !product_convert(graph, &product, side))
            return false;
    return join_pieces(graph, &product, cut, block_size);
}

bool product_add_in_blocks(struct graph *graph, const struct product *product) {
    const size_t allowed = MAX((BLOCKS_PER_JOB - graph->block_count) / 4, BLOCKS_WANTED);
    size_t block_size =
        MIN(MAX(largest_conversion(product) / BLOCKS_WANTED, MIN_BLOCK_SIZE), MAX_BLOCK_SIZE);
    while (count_blocks(*product, block_size) > allowed)
        block_size += block_size / 4;
    graph->block_count += (int)count_blocks(*product, block_size);
    return add_blocks(graph, *product, block_size);
}
