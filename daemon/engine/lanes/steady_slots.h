/* A capture serves only a job whose slots are where they were the last time, and the device's
 * pool does not promise that. So each large runner keeps a workspace, from which a program that it
 * may capture takes its slots in a fixed order.
 *
 * An array that outlives the stage must be in the pool. While the program runs, a copy in the
 * workspace stands in for it, if the program is long enough to be worth the copying. */
#pragma once

#include "daemon/engine/lanes/executor.h"

#define STEADY_WORKSPACE_SIZE (16 * MIB)

enum {
    MOST_STAND_INS = 32
};

struct steady_slots {
    const struct runner *runner;
    const struct execution *execution;
    char *next; /* the free part of the workspace; NULL if the execution does not use it */
    struct stand_in {
        int slot;
        char *original;
    } stand_ins[MOST_STAND_INS];
    int stand_in_count;
};

void steady_slots_init(struct steady_slots *steady, const struct runner *runner,
                       const struct execution *execution);

/* Memory for a slot that ends with the stage, or NULL if that must come from the pool. */
char *steady_slots_take(struct steady_slots *steady, size_t size);
bool steady_slots_hold(const struct steady_slots *steady, const char *memory);

/* These go around the execution, once every slot has memory. The second is called whatever has
 * failed, with `ok` saying whether anything has, and gives the slots their own memory back. */
bool stand_ins_enter(struct steady_slots *steady, struct error *error);
bool stand_ins_leave(struct steady_slots *steady, bool ok, struct error *error);
