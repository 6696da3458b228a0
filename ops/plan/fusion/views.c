/* An offset in a dense array is a number whose digits are the coordinates, each in the base that is
 * its axis's length. So a view can be followed one digit at a time, as long as each of its axes
 * moves one digit, and that digit never carries into the next. */
#include "ops/plan/fusion/views.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "ops/graph/graph.h"

bool view_is_whole(const struct value *view) {
    return value_is_dense(view) && value_bytes(view) == view->storage->size;
}

/* The stride of an axis of length 1 means nothing. */
static int64_t stride_of(const struct value *view, int axis) {
    return view->shape.dims[axis] > 1 ? view->strides[axis] : 0;
}

bool view_skips(const struct value *view) {
    for (int axis = view->shape.rank - 1; axis >= 0; axis--)
        if (view->shape.dims[axis] > 1)
            return llabs(view->strides[axis]) > 1;
    return false;
}

bool views_are_same(const struct value *a, const struct value *b) {
    if (a->dtype != b->dtype || a->offset != b->offset || !shape_equal(&a->shape, &b->shape))
        return false;
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (stride_of(a, axis) != stride_of(b, axis))
            return false;
    return true;
}

/* One digit of an offset: it is worth `unit`, and is below `base`. */
struct digit {
    int64_t unit, base;
};

/* Adds a digit's part to `result`, in which the digit is worth `stride`. */
static bool follow_digit(const struct value *view, struct digit digit, int64_t stride,
                         struct value *result, struct axis_split *wanted) {
    const int64_t first = view->offset / digit.unit % digit.base;
    int64_t lowest = first, highest = first;
    result->offset += first * stride;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        const int64_t moves = stride_of(view, axis) / digit.unit;
        if (moves == 0 || llabs(moves) >= digit.base)
            continue; /* the axis belongs to another digit */
        if (stride_of(view, axis) % digit.unit != 0)
            return false;
        const int64_t length = view->shape.dims[axis], until_carry = digit.base / llabs(moves);
        if (length > until_carry && length % until_carry == 0 && digit.base % moves == 0)
            *wanted = (struct axis_split){axis, until_carry};
        *(moves < 0 ? &lowest : &highest) += moves * (length - 1);
        result->strides[axis] = moves * stride;
    }
    return lowest >= 0 && highest < digit.base;
}

/* Axes that the operand steps through evenly make one digit, so a dense operand has only one, and
 * can follow any view. */
bool view_through_step(const struct value *view, const struct shape *shape,
                       const struct value *operand, struct value *result,
                       struct axis_split *wanted) {
    struct value stretched = *operand;
    value_broadcast(&stretched, shape);
    *result = *operand;
    result->shape = view->shape;
    memset(result->strides, 0, sizeof result->strides);

    struct digit digit = {1, 1};
    int64_t stride = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (shape->dims[axis] == 1)
            continue;
        if (stretched.strides[axis] != stride * digit.base) {
            if (!follow_digit(view, digit, stride, result, wanted))
                return false;
            digit = (struct digit){digit.unit * digit.base, 1};
            stride = stretched.strides[axis];
        }
        digit.base *= shape->dims[axis];
    }
    return follow_digit(view, digit, stride, result, wanted);
}

void view_split_axis(struct value *view, struct axis_split split) {
    int64_t *dims = view->shape.dims + split.axis, *strides = view->strides + split.axis;
    const size_t moved = (size_t)(view->shape.rank++ - split.axis) * sizeof(int64_t);
    memmove(dims + 1, dims, moved);
    memmove(strides + 1, strides, moved);
    dims[0] /= split.inner;
    dims[1] = split.inner;
    strides[0] *= split.inner;
}

static void split_at(struct value *whole, int64_t unit) {
    const struct shape *shape = &whole->shape;
    for (int axis = 0; axis < shape->rank && shape->rank < MAX_RANK; axis++) {
        const int64_t inner = unit / whole->strides[axis], length = shape->dims[axis];
        if (inner <= 1 || inner >= length || unit % whole->strides[axis] != 0 ||
            length % inner != 0)
            continue;
        view_split_axis(whole, (struct axis_split){axis, inner});
        return;
    }
}

void view_split_around(struct value *whole, const struct value *part) {
    value_set_dense_strides(whole, false);
    for (int axis = 0; axis < part->shape.rank; axis++)
        split_at(whole, llabs(stride_of(part, axis)));
}

enum {
    NO_AXIS = -1
};

/* The values that one digit takes in a view. */
struct digit_range {
    int axis; /* that moves it */
    int64_t first, direction, lowest, highest;
};

static bool find_range(const struct value *view, struct digit digit, struct digit_range *range) {
    const int64_t first = view->offset / digit.unit % digit.base;
    *range = (struct digit_range){NO_AXIS, first, 1, first, first};
    for (int axis = 0; axis < view->shape.rank; axis++) {
        if (llabs(stride_of(view, axis)) != digit.unit)
            continue;
        if (range->axis != NO_AXIS)
            return false;
        range->axis = axis;
        range->direction = view->strides[axis] < 0 ? -1 : 1;
        *(range->direction < 0 ? &range->lowest : &range->highest) +=
            range->direction * (view->shape.dims[axis] - 1);
    }
    return range->lowest >= 0 && range->highest < digit.base;
}

/* The smallest stride of a view that is above `unit` and below `next`, or else `next`. */
static int64_t next_unit(const struct value *view, int64_t unit, int64_t next) {
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (llabs(stride_of(view, axis)) > unit)
            next = MIN(next, llabs(stride_of(view, axis)));
    return next;
}

/* Narrows the part to where one digit is in both ranges. False if it never is. */
static bool narrow_part(struct spliced_part *part, struct digit_range read,
                        struct digit_range written, const struct value *source) {
    const int64_t lowest = MAX(read.lowest, written.lowest);
    const int64_t highest = MIN(read.highest, written.highest);
    if (lowest > highest)
        return false;
    const int64_t first = read.direction < 0 ? highest : lowest;
    const int64_t stride =
        written.axis == NO_AXIS ? 0 : written.direction * source->strides[written.axis];
    part->source.offset += (first - written.first) * stride;
    if (read.axis != NO_AXIS) {
        part->start[read.axis] = llabs(first - read.first);
        part->source.shape.dims[read.axis] = highest - lowest + 1;
        part->source.strides[read.axis] = read.direction * stride;
    }
    return true;
}

/* A storage has no shape of its own, so the digits' units are the strides of the two views. */
enum overlap view_through_splice(const struct value *view, const struct value *target,
                                 const struct value *source, struct spliced_part *part) {
    if (view->dtype != target->dtype)
        return OVERLAP_UNKNOWN;
    struct value shaped = *source;
    shaped.shape = target->shape;
    value_set_dense_strides(&shaped, false);
    *part = (struct spliced_part){.source = *source};
    part->source.shape = view->shape;
    memset(part->source.strides, 0, sizeof part->source.strides);

    bool overlaps = true;
    for (int64_t unit = 1, next; unit != INT64_MAX; unit = next) {
        next = next_unit(view, unit, next_unit(target, unit, INT64_MAX));
        const struct digit digit = {unit, next / unit};
        struct digit_range read, written;
        if ((next != INT64_MAX && next % unit != 0) || !find_range(view, digit, &read) ||
            !find_range(target, digit, &written))
            return OVERLAP_UNKNOWN;
        overlaps &= narrow_part(part, read, written, &shaped);
    }
    return overlaps ? OVERLAP_BOX : OVERLAP_NONE;
}

enum overlap views_overlap(const struct value *view, const struct value *target) {
    struct spliced_part part;
    return view_through_splice(view, target, target, &part);
}
