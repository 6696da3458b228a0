/* A bincount with weights, which count.cu hands on. */
#pragma once

#include "cuda/kernels.h"

size_t weighted_bincount_workspace(const struct bincount *work);
bool weighted_bincount(struct gpu_stream *stream, const struct bincount *work,
                       const struct buffers *buffers, struct error *error);
