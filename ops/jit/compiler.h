/* What a backend provides if it runs some work with kernels that it generates and compiles while
 * the daemon runs. The kernel cache decides when each step happens, and on which thread. */
#pragma once

#include <stdatomic.h>

#include "ops/work.h"

/* Compiled, but not yet on the device. `data` is from malloc. */
struct object_code {
    char *data;
    size_t size;
};

struct compiler {
    void *state; /* each call is given it */

    /* Names everything but the source that decides the code, such as the compiler's version. */
    const char *identity;

    /* For work that is compiled on use. The buffers are stand-ins, whose addresses are right only
     * modulo BUFFER_ALIGNMENT and whose numbers are 0. A source leaves sizes and strides out, so
     * that a few kernels serve a formula at every shape. The caller frees it. */
    char *(*write_source)(void *state, const struct work *work, const struct buffers *buffers,
                          struct error *error);

    /* Several threads may compile at once. It may give up once `*stop` is true. */
    bool (*compile)(void *state, const char *source, const atomic_bool *stop,
                    struct object_code *code, struct error *error);

    /* One thread loads and unloads, and only between these two. The first waits until the device
     * has done all queued work. If it fails, the second is not called. */
    bool (*begin_loading)(void *state, struct error *error);
    void (*end_loading)(void *state);

    /* Gives the handle that the backend's launches will ask the kernel for, or NULL. */
    void *(*load)(void *state, struct object_code code, struct error *error);
    void (*unload)(void *state, void *handle);
};
