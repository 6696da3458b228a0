/* Decides where a program keeps its intermediate values, so that values which are never in use at
 * the same time share memory. */
#pragma once

#include "base/context.h"
#include "ops/plan/program.h"

/* Memory that is in use from one launch to another, both included. */
struct block {
    size_t size;
    bool is_intermediate; /* else it is an operand or an output, and has a slot of its own */
    int use_count;        /* as an input or an output of the drafts */
    int first, last;
    struct place place; /* set by lay_out */
    struct block *next; /* in its region, by offset */
};

/* A slot that blocks can be put in, up to the launch that starts to use it for its own purpose. */
struct region {
    int slot;
    size_t size;
    int taken_at;
    struct block *blocks; /* starts NULL */
};

/* Puts each block in the first region that has room for it. The last region is the workspace: it
 * must never be taken, and its size grows from 0 to what it needs, or saturates. Reorders `blocks`.
 */
void lay_out(struct block **blocks, int block_count, struct region *regions, int region_count);
