/* A snapshot is a machine's state at the end of a stage, written out as bytes. It has all that the
 * program can reach and could tell apart, except for the values of arrays on the device. So from
 * two states with the same snapshot, the program goes on to trace the same graph. */
#pragma once

#include "ops/language/runtime/machine.h"

/* Starts zeroed. */
struct heap_snapshot {
    char *bytes; /* in the job's arena, and used again by the next snapshot */
    size_t size, capacity;

    /* The cells that were reached, in the stage's arena. Cell N is at N - 1. Equal snapshots give
     * one number to cells that play the same part. */
    struct cell **cells;
    int cell_count;

    bool equals_last; /* the one that it has replaced */
};

/* A snapshot of a larger heap would cost about as much as the tracing that it might save. */
#define SNAPSHOT_LARGEST_HEAP MIB

/* For a machine whose stage has been bound but has not run, and whose cells take no more than that.
 * The top of the running frame's stack is left out. */
bool snapshot_take(struct heap_snapshot *snapshot, struct machine *machine);
