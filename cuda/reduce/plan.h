/* Plans a reduction's passes from its extent and type alone, so that they fix the order of its
 * operations. The first pass reads the elements. Whoever launches it, with segments * groups blocks
 * of REDUCE_THREADS threads, then calls cuda_reduce_finish. */
#pragma once

#include "cuda/kernels.h"
#include "cuda/reduce/pass.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How many elements a thread loads at once in the first pass. */
int reduce_batch(const struct reduce *reduce);

struct reduce_pass reduce_plan_first_pass(const struct reduce *reduce);

/* The same, with the addresses that the pass writes to. */
struct reduce_pass reduce_first_pass(const struct reduce *reduce, const struct buffers *buffers);

/* Turns a pass into the one that merges its states, or returns false if it wrote results. */
bool reduce_next_pass(struct reduce_pass *pass);

/* Launches the passes, if any, that follow the first. */
bool cuda_reduce_finish(struct gpu_stream *stream, const struct reduce_pass *first,
                        struct error *error);

#ifdef __cplusplus
}
#endif
