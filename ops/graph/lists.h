/* A request's lists and tables are text, and are first read as float64. Where one meets an array
 * that float64 would harm, such as integer ids, its text is read again as a type that suits the
 * array. Each use of a list has its own reading, so arithmetic on it stays float64. */
#pragma once

#include "ops/graph/graph.h"
#include "proto/request.h"

/* A field that was read from its text: a list or a table, or else a number or a name. */
struct request_list {
    struct request_list *next;
    const struct field *field;
    struct reading reading;
    struct operand operand; /* as it was first read */
    /* Set if float64 rounded one of its integers, which is an error if that reading is used. */
    const struct error *rounding;
};

/* An attempt to read a list as another type. A graph keeps a list of them, since whether one
 * succeeds depends on the values. */
struct rereading {
    struct rereading *next;
    const struct request_list *list;
    enum dtype dtype;
    const void *data; /* NULL if the values do not fit */
};

/* Whether it is a list that was read as a float type, or only has the elements of such lists. */
static inline bool value_is_list(const struct value *value) {
    return value_origin(value) == ORIGIN_UNTYPED_LIST || value_origin(value) == ORIGIN_FLOAT_LIST;
}

/* As field_as_operand, but an integer that float64 rounds is not an error yet: it is put in
 * `list->rounding`. Needs `field` and `reading` set and the rest zeroed. */
bool list_read(struct request_list *list, const struct context *context);

/* Reads the list's text as another type. It gives NULL where list_read_as fails. */
struct rereading *list_read_again(const struct request_list *list, enum dtype dtype,
                                  const struct context *context);

/* For a list that the job uses as it was first read: fails if float64 rounded one of its integers.
 * `list` may be NULL. */
bool list_check_rounding(const struct request_list *list, struct error *error);

/* The same view of a list, read as `dtype`. Values that do not fit are no error, and leave *result
 * NULL. A list that was given a float type may be read only as int64 or uint64, and that fails if
 * its float type rounds one of the integers. */
bool list_read_as(struct graph *graph, const struct value *value, enum dtype dtype,
                  const struct value **result);

/* Fails if the float type rounds `integer`, a value of `name` that meets an integer array. */
bool check_float_holds(const char *name, wide_integer integer, enum dtype dtype,
                       struct error *error);
