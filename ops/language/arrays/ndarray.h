/* Ties the program's arrays to values in the stage's graph. object.h explains their three levels.
 */
#pragma once

#include "ops/language/runtime/machine.h"

/* One version of a buffer's elements. They are in one or more of four places. */
struct contents {
    struct cell cell;
    enum dtype dtype; /* a view may take complex numbers as floats, or the reverse */
    size_t size;

    /* To be computed by this stage, if they are nowhere else. In any case this is their storage in
     * the stage's graph, or NULL until the stage uses them. */
    struct storage *storage;
    struct list traced;
    bool is_live; /* the program could still reach them at the last collection */

    /* On the host: sent with the request, written in the program, or fetched. */
    const void *host;
    struct bytes *host_block; /* which `host` points into, unless it is the request's */
    bool was_fetched;

    /* In the store. */
    void *stored;

    /* On the device, left there by an earlier stage. Its size is 0 if they are not. */
    struct carried carried;

    enum origin origin;
    struct request_list *list;
    int last_number; /* their cell's in the last snapshot (loops/snapshot.h), or 0 */
};

static inline bool contents_are_pending(const struct contents *contents) {
    return !contents->host && !contents->stored && !contents->carried.size;
}

/* Whether the program wrote them out itself, as in np.array([1, 2]). */
static inline bool contents_are_literal(const struct contents *contents) {
    return contents->host && contents->host_block && !contents->was_fetched;
}

/* Whether they are on the device once the stage in hand has run. Its graph must have been bound. */
static inline bool contents_will_be_carried(const struct contents *contents) {
    const struct storage *storage = contents->storage;
    return contents->carried.size ||
           (storage && storage->kept_in == &contents->carried && storage->needed);
}

/* Their origin once the stage in hand has run. What was made from a request's JSON list or table
 * can be made again as another type (ops/graph/lists.h), but only by repeating this graph's nodes,
 * which are about to go. So from then on it is an ordinary array. Having been converted from
 * integers needs no nodes, and stays true. */
static inline enum origin contents_next_origin(const struct contents *contents) {
    if (!contents_are_pending(contents))
        return contents->origin;
    const enum origin origin = contents->storage->origin;
    return origin == ORIGIN_CONVERTED_INTEGERS ? origin : ORIGIN_OTHER;
}

/* All of the elements, as a vector. */
const struct value *contents_value(struct machine *machine, struct contents *contents);

/* The contents that a value is a view of. It must be computed, or else come from contents_value. */
struct contents *contents_of_value(struct machine *machine, const struct value *value);

/* An array or a number as an operand for a rule. Fails for any other object. */
bool object_as_operand(struct machine *machine, struct object object, struct named_value *operand);

/* The array's view of its current contents. */
const struct value *ndarray_value(struct machine *machine, const struct ndarray *array);

/* These three pass on a NULL that they are given. */

/* A rule's result, as an array with a buffer of its own, or as a scalar if it has no axes. */
bool object_of_value(struct machine *machine, const struct value *value, struct object *result);

/* The same, but always an array that can be written to. */
bool ndarray_of_value(struct machine *machine, const struct value *value, struct object *result);

/* An operand of the request or a stored array, with the layout that it has. */
bool object_of_argument(struct machine *machine, const struct value *value, struct object *result);

/* A dense array whose elements are in `block`. */
bool ndarray_of_bytes(struct machine *machine, struct bytes *block, enum dtype dtype,
                      const struct shape *shape, struct object *result);

/* Another view of the same buffer, with the type, shape, strides and offset of `view`. */
bool ndarray_view(struct machine *machine, const struct ndarray *base, const struct value *view,
                  struct object *result);

/* The same, for a view that may take complex numbers as floats, or the reverse. */
bool ndarray_view_as(struct machine *machine, struct object array, const struct value *view,
                     struct object *result);

/* Whether a value is all of its storage, in row-major order. */
static inline bool value_is_whole(const struct value *value) {
    return value->storage && value_is_dense(value) && value_bytes(value) == value->storage->size;
}
