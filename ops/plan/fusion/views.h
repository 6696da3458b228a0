/* The geometry that lets fusion follow a view of an array back to what the array was made from.
 *
 * Each function here finds strides if there are any, and otherwise says so. Fusion then keeps that
 * array in memory, which is always right. */
#pragma once

#include "ops/graph/value.h"

/* Whether the view is all of its storage, in order. */
bool view_is_whole(const struct value *view);

/* Whether neighbours along its last axis lie apart in memory, as those of a transpose do. */
bool view_skips(const struct value *view);

/* Whether the two have the same elements in the same places, if their memory is the same. */
bool views_are_same(const struct value *a, const struct value *b);

/* Makes two axes of one, of which the second has the length `inner`. That is 0 for no split. */
struct axis_split {
    int axis;
    int64_t inner;
};

/* The view must have room for another axis. */
void view_split_axis(struct value *view, struct axis_split split);

/* `view` is of the dense result, of this shape, of an elementwise step. Finds the view of one of
 * the step's operands that has the same shape, and the element that each of those results needs.
 *
 * There is none if a reshape has merged axes that the operand keeps apart, as by being broadcast
 * along one of them. `wanted` is then set to the split of the view that would undo that. */
bool view_through_step(const struct value *view, const struct shape *shape,
                       const struct value *operand, struct value *result,
                       struct axis_split *wanted);

/* Splits axes of a dense view of a whole array, if it can, until it has all the strides of `part`.
 * That part is then a box in it. */
void view_split_around(struct value *whole, const struct value *part);

enum overlap {
    OVERLAP_NONE,
    OVERLAP_BOX,
    OVERLAP_UNKNOWN
};

/* The part of a view that a splice has written. */
struct spliced_part {
    int64_t start[MAX_RANK]; /* in the view */
    struct value source;     /* the same elements in the splice's source, in the part's shape */
};

/* `view` and `target` are of one storage, and the dense `source` is spliced into `target`. */
enum overlap view_through_splice(const struct value *view, const struct value *target,
                                 const struct value *source, struct spliced_part *part);

/* The same, for a caller that needs no source. */
enum overlap views_overlap(const struct value *view, const struct value *target);
