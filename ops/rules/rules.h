/* The rules that the op table's rows point to, one file for each family, and what they share. */
#pragma once

#include "ops/graph/promote.h"
#include "ops/registry/op.h"

op_rule rule_arithmetic, rule_no_bools, rule_divide, rule_power, rule_floating;
op_rule rule_special, rule_rounding, rule_round, rule_logical, rule_bitwise;
op_rule rule_false_for_integers, rule_true_for_integers, rule_signbit, rule_wrap_index;
op_rule rule_copy, rule_astype, rule_extreme, rule_replace, rule_where;
op_rule rule_comparison, rule_swapped_comparison;
op_rule rule_abs, rule_real, rule_imag, rule_conj, rule_make_complex;
op_rule rule_matmul;
op_rule rule_reduction, rule_extremes, rule_scan;
op_rule rule_norm, rule_vector_norm;
op_rule rule_sort, rule_argsort, rule_sort_by_key, rule_topk;
op_rule rule_order_statistics, rule_bincount, rule_histogram;
op_rule rule_identity, rule_reshape, rule_transpose, rule_take, rule_concatenate;
op_rule rule_mask_offsets, rule_compact, rule_mask_positions;
op_rule rule_scatter;
op_rule rule_searchsorted;
op_rule rule_lu, rule_cholesky, rule_qr, rule_spectrum;
op_rule rule_solve_triangular, rule_solve_small, rule_invert_small;
op_rule rule_fft;
op_rule rule_arange, rule_full, rule_eye, rule_random;

/* Puts "a is 2x3 and b is 4x5: " before the error's message. */
void explain_shapes(struct graph *graph, struct named_value a, struct named_value b);

/* The shape that all the operands broadcast to. */
bool broadcast_operands(struct graph *graph, const struct named_value *operands, int count,
                        struct shape *shape);

/* What an op does with the values of its operands. */
enum list_use {
    LISTS_COMPARED,
    LISTS_SELECTED, /* each element of the result is one of theirs, as in where and maximum */
    LISTS_JOINED,
};

/* A copy of the operands, in which each list has the type that it takes beside the arrays:
 * - Beside integers, whole numbers are read exactly, as integers.
 * - Joined to an array, lists take its type if they all fit.
 * - A list that was given a float type keeps it, but may not round the integers that it meets. */
const struct named_value *lists_meet_arrays(struct graph *graph, const struct named_value *operands,
                                            int count, enum list_use use);

/* `function` is an equality, less or less_equal. */
const struct value *compare(struct graph *graph, enum function function, struct named_value left,
                            struct named_value right);

/* What such a function gives where weak_compare gives `order`. */
bool comparison_holds(enum function function, double order);

/* Whether `value` is a bare number that the type cannot hold. */
bool is_out_of_range(const struct value *value, enum dtype dtype);

/* Whether `value` has a signed type and `other` is uint64, so that no integer type holds both. */
bool has_mixed_signs(const struct value *value, const struct value *other);

enum part {
    PART_REAL,
    PART_IMAG
};

/* These take a complex array. The second gives a dense vector of floats, with each real part
 * followed by its imaginary part. */
const struct value *complex_part(struct graph *graph, const struct value *array, enum part part);
const struct value *complex_as_pairs(struct graph *graph, const struct value *array);
const struct value *complex_abs(struct graph *graph, const struct value *array);

/* Indices as int64. They must be integers or whole float64 values. */
const struct value *as_indices(struct graph *graph, struct named_value indices);

/* The elements at `indices` along an axis of an array that has a type. */
const struct value *take_along(struct graph *graph, const struct value *array,
                               struct named_value indices, int axis);

/* Copies `source` into `target`, and returns `target`. They have the same type and shape, and
 * `source` may be any view. `target` is a view, with no broadcast axis, of computed storage. Other
 * nodes may write that storage too, but none should read it until all of them have. */
const struct value *graph_splice(struct graph *graph, const struct value *source,
                                 const struct value *target);

/* Reduces the axes that `reduced` marks, and keeps them with length 1. For a minimum, a maximum or
 * the position of one, none of them may be empty. */
const struct value *reduce_along(struct graph *graph, enum reduction reduction,
                                 const struct value *input, const bool *reduced);

/* Marks the first operand's axes that the option `axis` names, or else all. `reduced` needs room
 * for MAX_RANK. */
bool resolve_reduced_axes(struct graph *graph, const struct op_call *call, bool *reduced);

/* Drops the reduced axes from a result of reduce_along, unless the call has `keepdims`. */
const struct value *apply_keepdims(struct graph *graph, const struct op_call *call,
                                   const struct value *result, const bool *reduced);

/* Turns an option into an axis of `array`, counted from 0. */
bool resolve_axis(struct graph *graph, struct named_value array, wide_integer given, int *axis);

/* The same for a list, in which no axis may come twice. `axes` needs room for MAX_RANK. */
bool resolve_axes(struct graph *graph, struct named_value array, const struct integers *given,
                  int *axes);

/* The first operand and the axis to work along. Without the option, it is flattened. */
const struct value *resolve_flat_axis(struct graph *graph, const struct op_call *call, int *axis);

struct extent extent_along(const struct shape *shape, int axis);

const struct value *move_axis(struct graph *graph, const struct value *value, int from, int to);

struct shape shape_of_integers(const struct integers *integers);
