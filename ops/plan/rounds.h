/* A stage whose program runs several times in a row, as the body of a loop does. */
#pragma once

#include "ops/work.h"

/* Two slots of one size that exchange their memory. Each is a carried array that nothing else needs
 * any more, or an array that the stage keeps. */
struct swap {
    int slot, other_slot;
};

struct rounds {
    int64_t count; /* 0 for a program that runs once */

    /* Made in this order between two rounds, but not after the last. That is how one round's
     * outputs become the next one's operands with no copy. */
    const struct swap *swaps;
    int swap_count;
};
