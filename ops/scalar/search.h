/* A binary search of a short table, as a step of a map. For each real type there are functions like
 *     int64_stored scalar_search_left_float32(table, length, value, fault)
 * They probe the same elements as a search's own kernels do, so all agree even on a table that is
 * not sorted. */
#pragma once

#include "ops/scalar/scalar.h"

#define SEARCH(side, type, value_is_after_probe)                                                   \
    SHARED_FUNCTION int64_stored scalar_search_##side##_##type(                                    \
        const type##_stored *table, int64_stored length, type##_stored value, unsigned *fault) {   \
        unsigned low = 0;                                                                          \
        for (unsigned places = (unsigned)length + 1; places > 1; places -= places / 2) {           \
            const type##_stored probe = table[low + places / 2 - 1];                               \
            low += (value_is_after_probe) ? places / 2 : 0;                                        \
        }                                                                                          \
        return low;                                                                                \
    }

/* The order is that of a sort, with NaN after every number. */
#define SEARCHES(CONSTANT, type, c_type)                                                           \
    SHARED_FUNCTION bool goes_before_##type(type##_stored a, type##_stored b, unsigned *fault) {   \
        const bool is_number = scalar_equal_##type(a, a, fault);                                   \
        return is_number & !scalar_less_equal_##type(b, a, fault);                                 \
    }                                                                                              \
    SEARCH(left, type, goes_before_##type(probe, value, fault))                                    \
    SEARCH(right, type, !goes_before_##type(value, probe, fault))

REAL_DTYPES(SEARCHES)
