/* A graph's form is everything in it that decides its program, written out as bytes. Two graphs of
 * one form differ only in their data and their constants, and can share a program. */
#pragma once

#include "ops/graph/graph.h"
#include "ops/plan/program.h"

struct form {
    struct span bytes;
    int64_t least_fused; /* the elements that an array needs to be fused (fusion/fuse.h) */

    /* What the bytes leave out, in an order that the form fixes. */
    struct storage **storages; /* each has its `number` set to its position here */
    union element *constants;
    int storage_count, constant_count;
};

/* Where a storage's memory comes from. An intermediate value's is a part of the workspace. */
static inline enum slot_kind storage_slot_kind(const struct storage *storage) {
    if (storage->home)
        return SLOT_WORKSPACE; /* and takes none of it */
    if (storage->carried)
        return SLOT_CARRIED;
    if (storage->sent)
        return SLOT_SENT;
    if (storage->stored)
        return SLOT_STORED;
    return storage->is_output ? SLOT_OUTPUT : SLOT_WORKSPACE;
}

/* Needs graph_mark_needed to have run. The form is in the graph's arena. */
bool form_of_graph(struct form *form, struct graph *graph, const struct named_value *outputs,
                   int output_count);
