#include "ops/language/arrays/memory_order.h"

#include <stdlib.h>
#include <string.h>

#include "ops/language/runtime/containers.h"

static bool has_several_orders(struct object object) {
    if (object.kind != OBJECT_ARRAY || value_is_empty(&object.array->view))
        return false;
    const struct shape *shape = &object.array->view.shape;
    int long_axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        long_axes += shape->dims[axis] > 1;
    return long_axes > 1;
}

/* NumPy sorts the axes by the size of their strides. */
static bool strides_descend(const struct value *view) {
    int64_t previous = INT64_MAX;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        if (view->shape.dims[axis] == 1)
            continue;
        if (llabs(view->strides[axis]) > previous)
            return false;
        previous = llabs(view->strides[axis]);
    }
    return true;
}

bool reorders_results(struct object operand) {
    return has_several_orders(operand) &&
           (operand.array->buffer->order_is_unknown || !strides_descend(&operand.array->view));
}

void set_order_known(struct object result, bool is_known) {
    if (has_several_orders(result))
        result.array->buffer->order_is_unknown = !is_known;
}

bool buffers_may_alias(struct machine *machine, struct buffer *original, struct buffer *copy) {
    if (!original->shared_writes) {
        if (!(original->shared_writes = bytes_new(machine, sizeof original->seen_writes)))
            return false;
        memcpy(original->shared_writes->data, &original->seen_writes, sizeof original->seen_writes);
    }
    copy->shared_writes = original->shared_writes;
    copy->seen_writes = original->seen_writes;
    return true;
}

bool buffer_has_missed_a_write(const struct buffer *buffer) {
    return buffer->shared_writes && memcmp(buffer->shared_writes->data, &buffer->seen_writes,
                                           sizeof buffer->seen_writes) != 0;
}

bool buffer_check_aliases(struct machine *machine, const struct buffer *buffer) {
    if (!buffer_has_missed_a_write(buffer))
        return true;
    return machine_fail(
        machine, ERROR_BAD_EXPRESSION,
        "this array may share memory with one that was written to, through a reshape or "
        "ravel of a result that NumPy may not keep row-major. For a view, .copy() that "
        "result first; for a copy, use .flatten()");
}

void buffer_count_write(struct buffer *buffer) {
    buffer->version++;
    buffer->seen_writes++;
    if (buffer->shared_writes)
        memcpy(buffer->shared_writes->data, &buffer->seen_writes, sizeof buffer->seen_writes);
}
