/* Writes several maps and reductions as one compound. */
#pragma once

#include "ops/compound.h"
#include "ops/plan/draft.h"

/* A compound, and what its launch is given. */
struct composition {
    struct compound compound;
    struct use inputs[COMPOUND_MAX_INPUTS], outputs[COMPOUND_MAX_OUTPUTS];
    int numbers[COMPOUND_MAX_CONSTANTS];

    /* The most that the last member has in common with those before it. */
    enum sharing {
        SHARES_NOTHING,
        SHARES_BROADCAST_INPUT,
        SHARES_ARRAY /* a whole input, or a result */
    } sharing;
};

/* Whether a compound could have this work among its members. */
bool may_be_member(const struct work *work);

/* False if the members, in this order, cannot be one kernel. Only the results that something else
 * needs become outputs. */
bool compose(struct composition *composition, const struct draft *const *members, int count);
