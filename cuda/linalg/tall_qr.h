/* A faster geqrf for very tall matrices of 32-bit numbers, on a GPU that is fast at 64. */
#pragma once

#include "cuda/linalg/routines.h"

#ifdef __cplusplus
extern "C" {
#endif

bool tall_qr_suits(const struct gpu *gpu, const struct decomposition *work);

/* What it needs of the call's reserved memory. */
size_t tall_qr_workspace(const struct decomposition *work);

/* Reads `matrix`, and writes the call's matrix and `taus` as geqrf would. If the columns are too
 * nearly dependent for this method, it writes neither, and sets `declined`. */
bool tall_qr(const struct routine_call *call, const struct buffers *buffers, const void *matrix,
             void *taus, bool *declined, struct error *error);

#ifdef __cplusplus
}
#endif
