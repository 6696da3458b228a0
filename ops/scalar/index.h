/* The arithmetic of masks and scatters that both backends share. */
#pragma once

#include "ops/scalar/scalar.h"
#include "ops/work.h"

SHARED_FUNCTION int64_t mask_tile_count(int64_t length) {
    return divide_up(length, MASK_TILE);
}

/* Whether a tile with `found` true elements agrees with the offsets before and after it. If every
 * tile does, together they fill the output exactly: none writes past it or leaves stale bytes. */
SHARED_FUNCTION bool mask_tile_agrees(const struct compact *compact, int64_t tile, int64_t before,
                                      int64_t after, int found) {
    const bool is_last = tile == mask_tile_count(compact->length) - 1;
    return (tile == 0 ? before == 0 : before >= 0) &&
           (is_last ? after == compact->count : after <= compact->count) && before <= after &&
           after - before == found;
}

/* The row that an index names, or `length` if it is out of range. */
SHARED_FUNCTION int64_t row_of_index(int64_t index, int64_t length) {
    const int64_t row = index < 0 ? index + length : index;
    return row >= 0 && row < length ? row : length;
}

/* Defines a function such as combine_float16, which gives an element after one update. */
#define COMBINE_FUNCTION(type, add, multiply, minimum, maximum)                                    \
    SHARED_FUNCTION type##_stored combine_##type(enum combine combine, type##_stored element,      \
                                                 type##_stored update) {                           \
        unsigned no_fault;                                                                         \
        switch (combine) {                                                                         \
        case COMBINE_SET:                                                                          \
            break;                                                                                 \
        case COMBINE_ADD:                                                                          \
            return scalar_##add##_##type(element, update, &no_fault);                              \
        case COMBINE_MULTIPLY:                                                                     \
            return scalar_##multiply##_##type(element, update, &no_fault);                         \
        case COMBINE_MAX:                                                                          \
            return scalar_##maximum##_##type(element, update, &no_fault);                          \
        case COMBINE_MIN:                                                                          \
            return scalar_##minimum##_##type(element, update, &no_fault);                          \
        }                                                                                          \
        return update;                                                                             \
    }

COMBINE_FUNCTION(boolean, logical_or, logical_and, logical_and, logical_or)
#define X(CONSTANT, type, ...) COMBINE_FUNCTION(type, __VA_ARGS__)
EACH_NUMBER(X, add, multiply, minimum, maximum)
#undef X
