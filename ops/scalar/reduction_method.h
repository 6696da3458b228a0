/* Chooses the accumulator that computes a reduction or a scan, and the steps around it. */
#pragma once

#include "ops/scalar/reduction.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "ops/work.h"

struct method {
    enum accumulator accumulator;
    struct reduce_spec spec;
};

struct method method_of_reduce(const struct reduce *reduce);
struct method method_of_scan(const struct scan *scan);

/* The reduction that gives an inclusive scan's last elements. */
struct reduce reduce_of_scan(const struct scan *scan);

/* Whether its result is the same in whatever order its elements are taken. */
bool reduce_is_exact(const struct reduce *reduce);

bool accumulator_has_singles(enum accumulator accumulator);
size_t accumulator_size(enum accumulator accumulator);
const char *accumulator_name(enum accumulator accumulator); /* that of its struct */

#ifdef __cplusplus
}
#endif
