/* The second pass of fusion. The first (fuse.h) makes kernels that have one result. This one joins
 * those that work on the same rows into compounds (ops/compound.h). */
#pragma once

#include "ops/plan/fusion/draft.h"

/* Rewrites the list in place. It may get shorter, and its order may change where that is safe.
 * Work on fewer than `least_elements` starts no compound. */
bool join_drafts(struct draft *drafts, int *count, int64_t least_elements,
                 const struct context *context);
