/* Finds the generated kernels that a program's launches need. */
#pragma once

#include "base/context.h"
#include "ops/plan/program.h"

/* Sets the program's kernels and its launches'. They are in the context's arena, and the caller
 * must release the kernels, even after a failure. Nothing is compiled yet. */
bool attach_kernels(struct program *program, struct kernel_cache *cache,
                    const struct context *context);
