/* Writes several maps, reductions and scans as one compound. */
#pragma once

#include "ops/compound.h"
#include "ops/plan/fusion/draft.h"

/* A compound, and what its launch is given. */
struct composition {
    struct compound compound;
    struct compound_part parts[COMPOUND_MAX_PARTS];
    struct use inputs[COMPOUND_MAX_INPUTS], outputs[COMPOUND_MAX_OUTPUTS];
    int numbers[COMPOUND_MAX_CONSTANTS];

    /* The compound cannot run as it is. But a further member may be the last reader of several
     * results, which then need no outputs. */
    bool has_too_many_outputs;

    /* The most that the last member has in common with those before it. */
    enum sharing {
        SHARES_NOTHING,
        SHARES_BROADCAST_INPUT,
        SHARES_ARRAY /* a whole input, or a result */
    } sharing;
};

/* Whether a compound could have this work among its members. */
bool may_be_member(const struct work *work);

/* Of work that may be a member. A map has a row for each element. */
struct extent member_extent(const struct work *work);

/* False if the members, in this order, cannot be one kernel. Only the results that something else
 * needs become outputs. */
bool compose(struct composition *composition, const struct draft *const *members, int count);
