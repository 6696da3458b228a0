/* Keeps compiled kernels in a folder, so that they outlast the daemon. Any thread may call, and
 * several daemons may share the folder. */
#pragma once

#include "ops/jit/compiler.h"

struct kernel_folder {
    const char *path;     /* it is made when a kernel is first written */
    size_t limit;         /* on the size of all its kernels' files */
    const char *identity; /* the compiler's */
};

/* False if there is no sound file for this source and this compiler. */
bool kernel_file_read(const struct kernel_folder *folder, const char *source,
                      struct object_code *code);

/* Replaces any earlier file for the source. The least recently used files are then deleted, until
 * the folder is within its limit. */
bool kernel_file_write(const struct kernel_folder *folder, const char *source,
                       struct object_code code, struct error *error);
