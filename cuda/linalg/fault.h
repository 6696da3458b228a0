/* Where a kernel reports bad values, and as what. */
#pragma once

#include "ops/work.h"

struct fault_report {
    unsigned *word;
    enum fault fault;
};

#ifdef __CUDACC__
/* An earlier fault is kept, since it may have left the values that caused this one. All threads
 * store the same value, so they need no atomics. */
__device__ inline void raise_fault(struct fault_report report) {
    if (*report.word == FAULT_NONE)
        *report.word = report.fault;
}
#endif
