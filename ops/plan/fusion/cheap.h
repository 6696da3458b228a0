/* Finds the arrays that are as quick to compute again as to read from memory. */
#pragma once

#include "ops/graph/graph.h"

enum {
    NOT_CHEAP = -1
};

static inline bool node_is_copy(const struct node *node) {
    return node && node->work.kind == WORK_MAP && node->step.function == FUNCTION_COPY;
}

/* How many simple steps, not counting copies, compute an array from others that together are about
 * as small as it is. NOT_CHEAP if a few such steps cannot. */
int count_cheap_steps(const struct storage *storage);
