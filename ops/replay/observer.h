/* Watches a trace, and makes a guard of each thing that it learns. All is in the job's arena. */
#pragma once

#include "ops/plan/arguments.h"
#include "ops/replay/guard.h"

struct observation {
    struct observation *next;
    struct guard guard;
    const void *input; /* this job's; NULL if it has none, or once its memory may be used again */

    /* For a stored array, the string that named it, as long as every lookup has had that same one.
     */
    const char *asked_with;
};

struct observer {
    struct catalog catalog; /* the trace must use this one */
    struct catalog *inner;
    const struct request *request;
    struct arena *arena;

    struct observation *first, *last;
    int count;
    const struct request_list *last_reading; /* the latest of those that it has seen */
    bool has_lost_track; /* as when memory runs out; the trace goes on unrecorded */
};

void observer_init(struct observer *observer, const struct request *request,
                   struct catalog *catalog, struct arena *arena);

/* At the end of each stage: takes in the lists that have been read. */
void observer_add_readings(struct observer *observer, const struct arguments *arguments);

/* Which input the data or the handle is, or -1 if it is none, or could be either of two. */
int observer_find_input(const struct observer *observer, const void *input);

/* At the end of the trace: guards the text of every field that has no guard yet, but for `except`,
 * which may be NULL. With `names_may_vary`, a field that served only to name a stored array may
 * name another of the same form. */
void observer_add_texts(struct observer *observer, const struct arguments *arguments,
                        const struct field *except, bool names_may_vary);

/* NO_FIELD if it is not one of the request's own. */
int field_position(const struct request *request, const struct field *field);
