/* The GPU's compiler of generated kernels (ops/jit/compiler.h), and how such a kernel is launched.
 *
 * A family of generated kernels has two functions. One writes the source for a piece of work, once
 * for each program, and write_source in compiler.c calls it. The other is an ordinary launcher,
 * which works out the arguments and the grid, and calls cuda_launch_generated. */
#pragma once

#include "cuda/kernels.h"

/* Sets the backend's compiler. */
bool gpu_compiler_open(struct gpu *gpu, struct error *error);
void gpu_compiler_close(struct gpu *gpu);

/* Queues `buffers->kernel`, which must be loaded. It takes no lock, and never waits. */
bool cuda_launch_generated(struct gpu_stream *stream, const struct buffers *buffers,
                           unsigned blocks, unsigned threads, unsigned shared_bytes,
                           void **arguments, struct error *error);
