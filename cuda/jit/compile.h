/* Compiles generated source with NVRTC, under the same rules of arithmetic as nvcc is given. None
 * of this needs a GPU. */
#pragma once

#include "ops/jit/compiler.h"

struct nvrtc_target {
    bool is_native; /* the code is a cubin; else it is PTX, for a GPU that is newer than NVRTC */
    char option[32];
    char identity[128]; /* NVRTC's version, the target, and hashes of the options and the headers */
};

bool nvrtc_choose_target(struct nvrtc_target *target, int architecture, struct error *error);

/* It may give up once `*stop` is true. `stop` may be NULL. */
bool nvrtc_compile(const struct nvrtc_target *target, const char *source, const atomic_bool *stop,
                   struct object_code *code, struct error *error);
