/* The decompositions and the solvers, from which the library composes numpy.linalg. Each
 * takes a stack of matrices in its last two axes. Backends decompose column-major matrices, so
 * those are transposed here, on the way in and on the way out. */
#include <inttypes.h>

#include "base/common.h"
#include "ops/rules/rules.h"

static bool check_matrices(struct graph *graph, struct named_value operand, bool square) {
    const struct value *value = operand.value;
    const struct shape *shape = &value->shape;
    struct error *error = graph->context->error;
    if (shape->rank < 2 || (square && shape->dims[shape->rank - 1] != shape->dims[shape->rank - 2]))
        return fail(error, ERROR_SHAPE_MISMATCH, "%s is %s, and not a %smatrix or a stack of them",
                    operand.name, shape_text(shape).text, square ? "square " : "");
    if (value->dtype != DTYPE_FLOAT32 && value->dtype != DTYPE_FLOAT64 &&
        !dtype_is_complex(value->dtype))
        return fail(error, ERROR_TYPE_MISMATCH,
                    "%s is %s, but linear algebra takes float32, float64 and the complex types",
                    operand.name, dtype_name(value->dtype));
    return true;
}

static const struct value *transposed(struct graph *graph, const struct value *matrices) {
    if (!matrices)
        return NULL;
    return move_axis(graph, matrices, matrices->shape.rank - 1, matrices->shape.rank - 2);
}

/* A new array with the stack's leading axes, followed by the first `rank` of these two lengths. */
static const struct value *for_each_matrix(struct graph *graph, const struct value *stack,
                                           enum dtype dtype, int rank, int64_t first,
                                           int64_t second) {
    struct shape shape = stack->shape;
    shape.dims[shape.rank - 2] = first;
    shape.dims[shape.rank - 1] = second;
    shape.rank += rank - 2;
    return graph_array(graph, dtype, &shape);
}

static const struct value *new_vectors(struct graph *graph, const struct value *stack,
                                       enum dtype dtype, int64_t length) {
    return for_each_matrix(graph, stack, dtype, 1, length, 0);
}

static const struct value *new_column_major(struct graph *graph, const struct value *stack,
                                            int64_t rows, int64_t columns) {
    return for_each_matrix(graph, stack, stack->dtype, 2, columns, rows);
}

/* The identity matrix's first columns, for each matrix of a stack. */
static const struct value *identities(struct graph *graph, const struct value *stack, int64_t rows,
                                      int64_t columns) {
    const struct generate eye = {GENERATE_EYE, DTYPE_FLOAT32, rows * rows, rows};
    const struct value *square =
        graph_run(graph, &(struct work){WORK_GENERATE, .generate = eye}, 0, NULL,
                  graph_array(graph, eye.dtype, &(struct shape){2, {rows, rows}}));
    struct value *view = graph_view(graph, square);
    if (!view)
        return NULL;
    struct shape shape = stack->shape;
    view->shape.dims[1] = shape.dims[shape.rank - 1] = columns;
    value_broadcast(view, &shape);
    return graph_cast(graph, (struct named_value){"", view}, stack->dtype);
}

static struct decomposition decomposition_of(const struct op_call *call) {
    const struct value *stack = call->operands[0].value;
    const int rank = stack->shape.rank;
    return (struct decomposition){.method = (enum decomposition_method)call->op->variant,
                                  .dtype = stack->dtype,
                                  .batch = shape_count_between(&stack->shape, 0, rank - 2),
                                  .rows = stack->shape.dims[rank - 2],
                                  .columns = stack->shape.dims[rank - 1]};
}

/* Adds the node, which may report a fault for that cause. */
static bool decompose(struct graph *graph, const struct op_call *call,
                      const struct decomposition *work, struct fault_cause cause, int output_count,
                      const struct value *const *outputs) {
    const struct value *input = graph_dense(graph, transposed(graph, call->operands[0].value));
    if (!graph_run_several(graph, &(struct work){WORK_DECOMPOSITION, .decomposition = *work}, 1,
                           &input, output_count, outputs))
        return false;
    graph_may_fault(outputs[0], cause);
    return true;
}

const struct value *rule_lu(struct graph *graph, struct op_call *call) {
    if (!check_matrices(graph, call->operands[0], true))
        return NULL;
    const struct value *stack = call->operands[0].value;
    struct decomposition work = decomposition_of(call);
    work.check_singular = call->options->of[OPTION_CHECK_SINGULAR].flag;
    const struct value *outputs[] = {new_column_major(graph, stack, work.rows, work.rows),
                                     new_vectors(graph, stack, DTYPE_INT64, work.rows),
                                     for_each_matrix(graph, stack, DTYPE_INT8, 0, 0, 0)};
    const struct fault_cause cause = {.kind = work.check_singular ? CAUSE_SINGULAR : CAUSE_NONE};
    if (!decompose(graph, call, &work, cause, COUNT_OF(outputs), outputs))
        return NULL;
    if (work.rows == 0) /* then there was no work, but each matrix still has a sign */
        outputs[2] = graph_fill(graph, graph_constant(graph, "", weak_integer(1), DTYPE_INT8),
                                &outputs[2]->shape);
    call->outputs[1] = outputs[1];
    call->outputs[2] = outputs[2];
    return outputs[2] ? transposed(graph, outputs[0]) : NULL;
}

const struct value *rule_cholesky(struct graph *graph, struct op_call *call) {
    if (!check_matrices(graph, call->operands[0], true))
        return NULL;
    const struct decomposition work = decomposition_of(call);
    const struct value *factor =
        new_column_major(graph, call->operands[0].value, work.rows, work.rows);
    if (!decompose(graph, call, &work, (struct fault_cause){.kind = CAUSE_INDEFINITE}, 1, &factor))
        return NULL;
    return transposed(graph, factor);
}

const struct value *rule_qr(struct graph *graph, struct op_call *call) {
    if (!check_matrices(graph, call->operands[0], false))
        return NULL;
    const struct value *stack = call->operands[0].value;
    struct decomposition work = decomposition_of(call);
    const int64_t reflectors = reflector_count(&work);
    const int64_t q_columns = (int64_t)call->options->of[OPTION_Q_COLUMNS].integer;
    if (q_columns != 0 && (q_columns < reflectors || q_columns > work.rows))
        return refuse(graph, ERROR_BAD_OPTION,
                      "q_columns must be 0, or from %" PRId64 " to %" PRId64, reflectors,
                      work.rows);
    const struct value *packed[] = {new_column_major(graph, stack, work.rows, work.columns),
                                    new_vectors(graph, stack, work.dtype, reflectors)};
    if (!decompose(graph, call, &work, (struct fault_cause){.kind = CAUSE_NONE}, 2, packed) ||
        !(call->outputs[1] = transposed(graph, packed[0])))
        return NULL;
    call->outputs[2] = packed[1];

    const struct value *q = new_column_major(graph, stack, work.rows, q_columns);
    if (q && !value_is_empty(q) && reflectors == 0)
        return identities(graph, stack, work.rows, q_columns);
    work.method = DECOMPOSE_Q;
    work.q_columns = q_columns;
    return transposed(
        graph,
        graph_run(graph, &(struct work){WORK_DECOMPOSITION, .decomposition = work}, 2, packed, q));
}

static const struct value *new_spectrum(struct graph *graph, const struct value *stack,
                                        const struct decomposition *work) {
    if (work->method != DECOMPOSE_EIG)
        return new_vectors(graph, stack, dtype_of_part(work->dtype), work->rows);
    if (dtype_is_complex(work->dtype))
        return new_vectors(graph, stack, work->dtype, work->rows);
    return for_each_matrix(graph, stack, work->dtype, 2, 2, work->rows);
}

/* eigh, svd and eig give values, and then one or two matrices of vectors. */
const struct value *rule_spectrum(struct graph *graph, struct op_call *call) {
    if (!check_matrices(graph, call->operands[0], true))
        return NULL;
    const struct value *stack = call->operands[0].value;
    struct decomposition work = decomposition_of(call);
    work.vectors = call->options->of[OPTION_VECTORS].flag;
    const int count = work.method == DECOMPOSE_SVD ? 3 : 2;
    const struct value *outputs[3] = {new_spectrum(graph, stack, &work)};
    for (int index = 1; index < count; index++) {
        outputs[index] = new_column_major(graph, stack, work.rows, work.vectors ? work.rows : 0);
        if (!(call->outputs[index] = transposed(graph, outputs[index])))
            return NULL;
    }
    const struct fault_cause cause = {.kind = CAUSE_DIVERGED};
    return decompose(graph, call, &work, cause, work.vectors ? count : 1, outputs) ? outputs[0]
                                                                                   : NULL;
}

/* The matrices and the right-hand sides of a @ x = b. */
static bool check_systems(struct graph *graph, struct named_value a, struct named_value b) {
    if (!check_matrices(graph, a, true) || !check_matrices(graph, b, false))
        return false;
    struct error *error = graph->context->error;
    if (a.value->dtype != b.value->dtype)
        return fail(error, ERROR_TYPE_MISMATCH, "%s is %s and %s is %s, but they must be alike",
                    a.name, dtype_name(a.value->dtype), b.name, dtype_name(b.value->dtype));
    struct shape shape = a.value->shape;
    shape.dims[shape.rank - 1] = b.value->shape.dims[b.value->shape.rank - 1];
    if (shape_equal(&shape, &b.value->shape))
        return true;
    error_set(error, ERROR_SHAPE_MISMATCH, "they may differ only in their last axis");
    explain_shapes(graph, a, b);
    return false;
}

/* The solutions have the shape of the last operand. */
static const struct value *solve_small(struct graph *graph, const struct op_call *call, int count) {
    struct decomposition work = decomposition_of(call);
    if (work.rows > ELIMINATION_MAX_SIDE)
        return refuse(graph, ERROR_SHAPE_MISMATCH, "%s may have at most %d rows",
                      call->operands[0].name, ELIMINATION_MAX_SIDE);
    const struct shape *shape = &call->operands[count - 1].value->shape;
    work.b_columns = shape->dims[shape->rank - 1];
    work.check_singular = true;
    const struct value *inputs[2];
    for (int index = 0; index < count; index++)
        inputs[index] = graph_dense(graph, call->operands[index].value);
    const struct value *x =
        graph_run(graph, &(struct work){WORK_DECOMPOSITION, .decomposition = work}, count, inputs,
                  graph_array(graph, work.dtype, shape));
    return graph_may_fault(x, (struct fault_cause){.kind = CAUSE_SINGULAR});
}

const struct value *rule_solve_small(struct graph *graph, struct op_call *call) {
    return check_systems(graph, call->operands[0], call->operands[1]) ? solve_small(graph, call, 2)
                                                                      : NULL;
}

const struct value *rule_invert_small(struct graph *graph, struct op_call *call) {
    return check_matrices(graph, call->operands[0], true) ? solve_small(graph, call, 1) : NULL;
}

const struct value *rule_solve_triangular(struct graph *graph, struct op_call *call) {
    const struct named_value a = call->operands[0], b = call->operands[1];
    if (!check_systems(graph, a, b))
        return NULL;
    const struct shape shape = b.value->shape;
    const int last = shape.rank - 1;
    const union option_value *options = call->options->of;
    const struct triangular_solve work = {.dtype = a.value->dtype,
                                          .batch = shape_count_between(&shape, 0, last - 1),
                                          .side = shape.dims[last - 1],
                                          .count = shape.dims[last],
                                          .lower = options[OPTION_LOWER].flag,
                                          .unit_diagonal = options[OPTION_UNIT_DIAGONAL].flag};
    const struct value *inputs[] = {graph_dense(graph, a.value), graph_dense(graph, b.value)};
    return graph_run(graph, &(struct work){WORK_TRIANGULAR_SOLVE, .triangular_solve = work}, 2,
                     inputs, graph_array(graph, work.dtype, &shape));
}
