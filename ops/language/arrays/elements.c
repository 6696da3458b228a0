#include "ops/language/arrays/elements.h"

#include <string.h>

#include "base/half.h"
#include "ops/graph/lists.h"
#include "ops/language/arrays/memory_order.h"
#include "ops/language/arrays/ndarray.h"
#include "ops/language/runtime/range.h"

bool ndarray_has_extract(const struct ndarray *array) {
    return array->extract && array->extract_version == array->buffer->version;
}

bool ndarray_is_on_host(const struct ndarray *array) {
    return !array->buffer || value_is_empty(&array->view) || array->buffer->contents->host ||
           (ndarray_has_extract(array) && array->extract->host);
}

bool ndarray_fetch(struct machine *machine, struct ndarray *array) {
    if (array->buffer && !(buffer_check_aliases(machine, array->buffer) &&
                           list_check_rounding(array->buffer->contents->list, machine->error)))
        return false;
    machine->graph.read_values |= array->buffer && !contents_are_literal(array->buffer->contents);
    if (ndarray_is_on_host(array))
        return true;
    const struct value *value = ndarray_value(machine, array);
    if (!value)
        return false;
    if (value_is_whole(value)) {
        machine->wanted = array->buffer->contents;
        return false;
    }
    array->extract = contents_of_value(machine, graph_copy(&machine->graph, value));
    array->extract_version = array->buffer->version;
    machine->wanted = array->extract;
    return false;
}

static struct object number_of_element(union element element, enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BOOL:
        return bool_object(element.boolean);
#define X(CONSTANT, name, ...)                                                                     \
    case DTYPE_##CONSTANT:                                                                         \
        return integer_object(element.name);
        INTEGER_DTYPES(X)
#undef X
    case DTYPE_FLOAT16:
        return float_object(float16_to_float(element.float16));
    case DTYPE_BFLOAT16:
        return float_object(bfloat16_to_float(element.bfloat16));
    case DTYPE_FLOAT32:
        return float_object(element.float32);
    case DTYPE_FLOAT64:
        return float_object(element.float64);
    case DTYPE_COMPLEX64:
        return complex_object(element.complex64.real, element.complex64.imag);
    case DTYPE_COMPLEX128:
        return complex_object(element.complex128.real, element.complex128.imag);
    case DTYPE_NONE:
    case DTYPE_END:
        break;
    }
    __builtin_unreachable();
}

static int64_t offset_of(const struct value *view, int64_t position) {
    int64_t offset = view->offset;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        offset += position % view->shape.dims[axis] * view->strides[axis];
        position /= view->shape.dims[axis];
    }
    return offset;
}

struct object ndarray_element(const struct ndarray *array, int64_t position) {
    const struct value *view = &array->view;
    union element element = view->constant;
    if (array->buffer) {
        const int64_t size = (int64_t)dtype_size(view->dtype);
        const char *whole = array->buffer->contents->host;
        memcpy(&element,
               whole ? whole + offset_of(view, position) * size
                     : (const char *)array->extract->host + position * size,
               (size_t)size);
    }
    return number_of_element(element, view->dtype);
}

bool object_as_number(struct machine *machine, struct object object, struct object *number) {
    if (object_is_number(object)) {
        *number = object;
        return true;
    }
    if (object.kind != OBJECT_ARRAY)
        return type_error(machine, "expected a number, and %s is %s", object_name(object),
                          type_phrase(object).text);
    if (shape_count(&object.array->view.shape) != 1)
        return machine_fail(machine, ERROR_SHAPE_MISMATCH, "expected one number, and %s is %s",
                            object_name(object), shape_text(&object.array->view.shape).text);
    if (!ndarray_fetch(machine, object.array))
        return false;
    *number = ndarray_element(object.array, 0);
    return true;
}

bool object_as_real_number(struct machine *machine, struct object object, struct object *number) {
    const bool is_complex = object.kind == OBJECT_ARRAY ? dtype_is_complex(object.array->view.dtype)
                                                        : object.kind == OBJECT_COMPLEX;
    if (is_complex)
        return type_error(machine,
                          "expected a real number, and %s is complex; use abs(z), z.real or z.imag",
                          object_name(object));
    return object_as_number(machine, object, number);
}

bool object_as_integer(struct machine *machine, struct object object, wide_integer *integer) {
    struct object number;
    if (!object_as_real_number(machine, object, &number))
        return false;
    const struct weak weak = object_weak(number);
    *integer = weak.integer;
    return number.kind != OBJECT_FLOAT || weak_is_whole(&weak, integer) ||
           type_error(machine, "expected an integer, and %s is %s; use // or int()",
                      object_name(object), weak_text(&weak).text);
}

static bool array_truth(struct machine *machine, struct object object, bool *truth) {
    const struct shape *shape = &object.array->view.shape;
    if (shape_count(shape) != 1)
        return machine_fail(machine, ERROR_BAD_VALUE,
                            "%s is %s, so it is neither true nor false; use .any() or .all(), or "
                            "for each element & | ~ and np.where, as in (a < b) & (b < c)",
                            object_name(object), shape_text(shape).text);
    return ndarray_fetch(machine, object.array) &&
           object_truth(machine, ndarray_element(object.array, 0), truth);
}

bool object_truth(struct machine *machine, struct object object, bool *truth) {
    if (object.kind == OBJECT_ARRAY)
        return array_truth(machine, object, truth);
    if (object_is_whole(object))
        *truth = object.integer != 0;
    else if (object.kind == OBJECT_FLOAT)
        *truth = object.real != 0;
    else if (object.kind == OBJECT_COMPLEX)
        *truth = object.real != 0 || object.imag != 0;
    else if (object.kind == OBJECT_STRING)
        *truth = object.string->size > 0;
    else if (object_is_list_or_tuple(object))
        *truth = object.sequence->count > 0;
    else if (object.kind == OBJECT_RANGE)
        *truth = range_of(object).count > 0;
    else if (object.kind == OBJECT_DICT || object.kind == OBJECT_SET)
        *truth = object.dict->count > 0;
    else if (object.kind == OBJECT_DICT_VIEW)
        *truth = object.sequence->items[0].dict->count > 0;
    else
        *truth = object.kind != OBJECT_NONE;
    return true;
}
