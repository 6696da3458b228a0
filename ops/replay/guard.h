/* A trace learns about the world in only two ways: it reads the request's fields, and it looks
 * names up in the catalog. A guard is one thing that it learned so. Tracing is deterministic, so a
 * request that passes all of a recording's guards would have been traced in just the same way. */
#pragma once

#include "ops/graph/lists.h"
#include "ops/plan/catalog.h"

/* What a reading or a lookup gave, apart from the data. */
struct finding {
    enum error_code error; /* and then the rest is zero */
    struct array form;     /* `data` is NULL */
    uint64_t detail;       /* whatever else the trace could see; only ever compared */
};

enum {
    NO_FIELD = -1
};

struct guard {
    enum guard_kind {
        GUARD_TEXT,      /* the field has `text` */
        GUARD_BINARY,    /* the field is an array, whose form is in the recording's key */
        GUARD_LIST,      /* the field's first reading as a list */
        GUARD_REREADING, /* whether that list can be read again as `again` */

        GUARD_ARRAY,    /* the stored array that `text` names, or else the field */
        GUARD_GROUP,    /* the group that `text` names; a guard for each of its tensors follows */
        GUARD_TENSOR,   /* the group's next tensor, which is called `text` */
        GUARD_FUNCTION, /* the saved function that `text` names */
    } kind;
    int field;        /* its position in the request */
    struct span text; /* followed by a NUL, if it is a name */
    enum dtype first; /* the type that the list's first reading asked for */
    enum dtype again;
    struct finding found;

    /* The data or the handle that comes with a finding differs from job to job. It is one of a
     * job's inputs, and has this position among them. */
    int input;
};

static inline bool guard_is_lookup(const struct guard *guard) {
    return guard->kind >= GUARD_ARRAY;
}

/* Tracing and replay both describe what they find with these. */
struct finding finding_of_list(const struct request_list *list);
struct finding finding_of_rereading(const struct rereading *again);
struct finding finding_of_array(const void *handle, const struct array *array,
                                const struct error *error);
struct finding finding_of_group(bool is_found, const struct group *group,
                                const struct error *error);
struct finding finding_of_function(const struct saved_function *function,
                                   const struct error *error);

bool findings_equal(const struct finding *a, const struct finding *b);

/* A request whose guards are being checked. Set the first three members, and zero the rest. */
struct guard_check {
    const struct request *request;
    struct catalog *catalog;
    const struct context *context; /* its error is left in any state */

    /* Kept, so that no text is read twice as one type, however many guards and recordings ask. */
    struct request_list *readings;
    struct rereading *rereadings;

    const struct group *group;
    size_t next_tensor;
};

/* Sets the guard's input, too. Guards must be checked in their order, and none after one that has
 * failed. A lookup then happens only if tracing would have made it, which matters because the job
 * counts as having read whatever it looks up. */
bool guard_holds(const struct guard *guard, struct guard_check *check, const void **input);
