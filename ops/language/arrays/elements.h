/* Reads an array's values on the host, for a condition, a size or a list. If they are not there
 * yet, these functions ask for them and return false, as machine.h describes. */
#pragma once

#include "ops/language/runtime/machine.h"

/* Whether its `extract` is of the buffer's present contents. */
bool ndarray_has_extract(const struct ndarray *array);

/* Whether they can be read without waiting. */
bool ndarray_is_on_host(const struct ndarray *array);

bool ndarray_fetch(struct machine *machine, struct ndarray *array);

/* After ndarray_fetch. `position` counts in row-major order. */
struct object ndarray_element(const struct ndarray *array, int64_t position);

/* A number as it is, or the one element of an array. */
bool object_as_number(struct machine *machine, struct object object, struct object *number);

/* The same, but a complex one is refused. */
bool object_as_real_number(struct machine *machine, struct object object, struct object *number);

/* The same, for a whole number. A float with no fraction serves, since a request's lists are
 * floats. */
bool object_as_integer(struct machine *machine, struct object object, wide_integer *integer);

/* Python's truth value of any object. */
bool object_truth(struct machine *machine, struct object object, bool *truth);
