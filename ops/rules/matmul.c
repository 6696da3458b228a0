/* matmul: vectors become matrices, batch axes broadcast into one, and an operand is copied only if
 * no BLAS layout describes its strides. matmul_mixed.c has the large products of mixed types. */
#include "ops/rules/matmul.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/common.h"
#include "ops/compound.h"
#include "ops/plan/estimate.h"

/* In the order of the option's choices. */
enum kernel {
    KERNEL_CUBLAS,
    KERNEL_TILED
};

static bool blas_takes(enum dtype dtype) {
    switch (dtype_kind(dtype)) {
    case KIND_BOOL:
    case KIND_UNSIGNED:
    case KIND_SIGNED:
        return false;
    case KIND_FLOAT:
    case KIND_COMPLEX:
        return true;
    }
    abort();
}

static bool choose_kernel(const struct options *options, struct matmul *matmul,
                          struct error *error) {
    const bool has_blas = blas_takes(matmul->dtype);
    matmul->precision = options->of[OPTION_PRECISION].choice;
    matmul->tiled = options->given.has[OPTION_KERNEL]
                        ? options->of[OPTION_KERNEL].choice == KERNEL_TILED
                        : !has_blas;
    if (!has_blas && !matmul->tiled)
        return fail(error, ERROR_BAD_OPTION, "kernel=cublas is for floats, and the operands are %s",
                    dtype_name(matmul->dtype));
    if (matmul->tiled && dtype_is_complex(matmul->dtype))
        return fail(error, ERROR_TYPE_MISMATCH, "kernel=tiled does not take %s",
                    dtype_name(matmul->dtype));
    if (matmul->precision == PRECISION_FULL)
        return true;
    const char *precision = option_table[OPTION_PRECISION].choices[matmul->precision];
    if (matmul->dtype != DTYPE_FLOAT32)
        return fail(error, ERROR_BAD_OPTION,
                    "precision=%s is for float32, and the operands are %s; dtype=float32 converts "
                    "those sent with the request",
                    precision, dtype_name(matmul->dtype));
    return !matmul->tiled ||
           fail(error, ERROR_BAD_OPTION, "precision=%s does not go with kernel=tiled", precision);
}

static struct shape batch_axes(const struct shape *shape) {
    struct shape batch = *shape;
    batch.rank = MAX(shape->rank - 2, 0);
    return batch;
}

static bool measure(const struct named_value *operands, struct matmul *matmul, struct shape *batch,
                    struct error *error) {
    const struct shape *a = &operands[0].value->shape, *b = &operands[1].value->shape;
    if (a->rank == 0 || b->rank == 0)
        return fail(error, ERROR_SHAPE_MISMATCH, "matmul takes no scalars; use multiply");
    const int64_t b_rows = b->dims[MAX(b->rank - 2, 0)];
    matmul->m = a->rank == 1 ? 1 : a->dims[a->rank - 2];
    matmul->k = a->dims[a->rank - 1];
    matmul->n = b->rank == 1 ? 1 : b->dims[b->rank - 1];
    if (matmul->k != b_rows)
        return fail(error, ERROR_SHAPE_MISMATCH,
                    "%s's %s (%" PRId64 ") must equal %s's %s (%" PRId64 ")", operands[0].name,
                    a->rank == 1 ? "length" : "columns", matmul->k, operands[1].name,
                    b->rank == 1 ? "length" : "rows", b_rows);
    const struct shape b_batch = batch_axes(b);
    *batch = batch_axes(a);
    return shape_broadcast(batch, &b_batch) ||
           fail(error, ERROR_SHAPE_MISMATCH, "the axes before the last two do not broadcast");
}

/* Finds a BLAS layout that describes the value as `shape`, which is (batch, rows, columns). False
 * if its strides fit none. */
static bool find_layout(struct value view, const struct shape *shape,
                        struct matrix_layout *layout) {
    if (!value_reshape(&view, shape))
        return false;
    const int64_t batch_stride = shape->dims[0] == 1 ? 0 : view.strides[0];
    for (int along = 2; along >= 1; along--) {
        const int across = 3 - along;
        const int64_t length = shape->dims[along];
        const int64_t leading = shape->dims[across] == 1 ? length : view.strides[across];
        if ((length == 1 || view.strides[along] == 1) && leading >= length && batch_stride >= 0) {
            *layout = (struct matrix_layout){along == 1, leading, batch_stride};
            return true;
        }
    }
    return false;
}

/* Finds an operand's layout, and returns the value to pass with it. That is the operand itself if
 * possible, and else a dense copy. If broadcasting leaves the batch without one even stride, the
 * broadcast operand is copied in full. */
static const struct value *lay_out(struct graph *graph, const struct value *operand,
                                   struct shape batch, int64_t rows, int64_t columns,
                                   struct matrix_layout *layout) {
    const struct shape matrices = {3, {shape_count(&batch), rows, columns}};
    for (int axis = MAX(operand->shape.rank - 2, 0); axis < operand->shape.rank; axis++)
        batch.dims[batch.rank++] = operand->shape.dims[axis];
    if (!shape_check(&batch, graph->context->error))
        return NULL;
    while (operand) {
        struct value stretched = *operand;
        value_broadcast(&stretched, &batch);
        if (find_layout(stretched, &matrices, layout))
            break;
        operand = graph_fill(graph, operand, value_is_dense(operand) ? &batch : &operand->shape);
    }
    return operand;
}

/* If the whole batch shares one b, and a's rows are evenly spaced, the batch becomes a single
 * product with a tall a. */
static void fold_batch(const struct value *a, struct matmul *matmul) {
    const struct shape tall = {3, {1, matmul->batch * matmul->m, matmul->k}};
    if (matmul->batch > 1 && matmul->b.batch_stride == 0 && find_layout(*a, &tall, &matmul->a)) {
        matmul->m *= matmul->batch;
        matmul->batch = 1;
    }
}

bool product_convert(struct graph *graph, struct product *product, int side) {
    struct value *operand = &product->operands[side];
    if (operand->dtype == product->result.dtype)
        return true;
    /* A cast writes row by row, and is fastest if it reads that way too. */
    const bool turn = matrix_is_column_major(operand);
    const struct value rows = turn ? matrix_transposed(*operand) : *operand;
    const struct named_value source = {operand_names[side], graph_view(graph, &rows)};
    const struct value *cast = graph_cast(graph, source, product->result.dtype);
    if (cast)
        *operand = turn ? matrix_transposed(*cast) : *cast;
    return cast != NULL;
}

bool product_add_whole(struct graph *graph, struct product product) {
    if (!product_convert(graph, &product, 0) || !product_convert(graph, &product, 1))
        return false;
    const struct shape *shape = &product.result.shape, batch = batch_axes(shape);
    struct matmul matmul = {.dtype = product.result.dtype,
                            .batch = shape_count(&batch),
                            .m = shape->dims[shape->rank - 2],
                            .n = shape->dims[shape->rank - 1],
                            .k = product.operands[0].shape.dims[shape->rank - 1],
                            .precision = product.precision,
                            .tiled = product.tiled};
    const struct value *a = graph_view(graph, &product.operands[0]);
    const struct value *b = graph_view(graph, &product.operands[1]);
    if (!a || !b || !(a = lay_out(graph, a, batch, matmul.m, matmul.k, &matmul.a)) ||
        !(b = lay_out(graph, b, batch, matmul.k, matmul.n, &matmul.b)))
        return false;
    fold_batch(a, &matmul);
    return graph_run(graph, &(struct work){WORK_MATMUL, .matmul = matmul}, 2,
                     (const struct value *[]){a, b}, graph_view(graph, &product.result)) != NULL;
}

/* Sees a value as (batch..., rows, columns), with axes of length 1 in front to make up
 * `batch_rank`. Only such axes are added, so the reshape cannot fail. */
static struct value as_matrices(struct value value, int batch_rank, struct shape batch,
                                int64_t rows, int64_t columns) {
    struct shape shape = {0};
    while (shape.rank < batch_rank - batch.rank)
        shape.dims[shape.rank++] = 1;
    for (int axis = 0; axis < batch.rank; axis++)
        shape.dims[shape.rank++] = batch.dims[axis];
    shape.dims[shape.rank++] = rows;
    shape.dims[shape.rank++] = columns;
    value_reshape(&value, &shape);
    return value;
}

/* A product with an operand that is too large to convert whole. */
static const struct value *multiply_mixed(struct graph *graph, const struct op_call *call,
                                          const struct product *product,
                                          const struct value *result) {
    const bool names_kernel = call->options->given.has[OPTION_KERNEL];
    /* A sum of complex terms is not fused with their product, so it would store them all. */
    if (product_is_matrix_vector(product) && !names_kernel &&
        product->precision == PRECISION_FULL && !dtype_is_complex(result->dtype))
        result = graph_reshape(graph, product_add_as_reduction(graph, product), &result->shape);
    else if (!product_add_in_blocks(graph, product))
        result = NULL;
    return result;
}

/* In a program, a short dot product is better as a sum, which can share a kernel with the steps
 * around it. */
static bool is_short_dot(const struct graph *graph, const struct op_call *call,
                         const struct matmul *matmul) {
    return graph->fuses && matmul->batch == 1 && matmul->m == 1 && matmul->n == 1 &&
           matmul->k <= HELD_ROW_LENGTH &&
           (matmul->dtype == DTYPE_FLOAT32 || matmul->dtype == DTYPE_FLOAT64) &&
           !call->options->given.has[OPTION_KERNEL] && matmul->precision == PRECISION_FULL;
}

static bool remember_if_large(struct graph *graph, const struct product *product) {
    if (value_bytes(&product->result) <= LARGE_PRODUCT_SIZE)
        return true;
    struct product *kept =
        ARENA_NEW(graph->context->arena, struct product, 1, graph->context->error);
    if (kept)
        *kept = *product;
    product->result.storage->product = kept;
    return kept != NULL;
}

const struct value *rule_matmul(struct graph *graph, struct op_call *call) {
    struct error *error = graph->context->error;
    const struct value *a = call->operands[0].value, *b = call->operands[1].value;
    struct matmul matmul = {.dtype = promote(call->operands, 2)};
    struct shape batch;
    if (!measure(call->operands, &matmul, &batch, error)) {
        explain_shapes(graph, call->operands[0], call->operands[1]);
        return NULL;
    }
    struct shape shape = batch;
    if (a->shape.rank > 1)
        shape.dims[shape.rank++] = matmul.m;
    if (b->shape.rank > 1)
        shape.dims[shape.rank++] = matmul.n;
    if (!shape_check(&shape, error) || !choose_kernel(call->options, &matmul, error) ||
        !graph_note_widening(graph, call->operands, 2, matmul.dtype))
        return NULL;
    if (matmul.k == 0 || shape_count(&shape) == 0)
        return graph_fill(graph, graph_constant(graph, "", weak_integer(0), matmul.dtype), &shape);

    const struct value *result = graph_array(graph, matmul.dtype, &shape);
    if (!result)
        return NULL;
    matmul.batch = shape_count(&batch);
    graph->matmul_flops += matmul_flops(&matmul);
    const struct product product = {
        .operands = {as_matrices(*a, batch.rank, batch_axes(&a->shape), matmul.m, matmul.k),
                     as_matrices(*b, batch.rank, batch_axes(&b->shape), matmul.k, matmul.n)},
        .result = as_matrices(*result, batch.rank, batch, matmul.m, matmul.n),
        .precision = matmul.precision,
        .tiled = matmul.tiled};
    if (is_short_dot(graph, call, &matmul))
        return graph_reshape(graph, product_add_as_reduction(graph, &product), &shape);
    if (!remember_if_large(graph, &product))
        return NULL;
    if (product_has_large_conversion(&product))
        return multiply_mixed(graph, call, &product, result);
    return product_add_whole(graph, product) ? result : NULL;
}
