/* The daemon's settings, from flags, the environment and the machine's size. They never change
 * after start-up, so any thread may read them. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

enum {
    MAX_REPEATS = 32,
    MAX_STREAMS = 64
};

/* The values of a flag that may be repeated. */
struct strings {
    int count;
    const char *items[MAX_REPEATS];
};

struct config {
    struct strings listen, listen_binary, allow_host, allow_origin;
    const char *backend, *state_dir, *token_file, *tls_cert, *tls_key, *backup;
    const char *compile, *cache_dir;
    int gpu, streams, max_queue;
    size_t max_body, host_memory, max_shared, max_cache;
    size_t gpu_memory, max_stored; /* 0 means a default from the size of the device or disk */
    double max_job_seconds, idle_seconds, drain_seconds;
    bool allow_plaintext, log_jobs, self_test, help, version;

    bool waits_for_compiler; /* `compile` is "wait" */
    const char *kernel_dir;  /* in `cache_dir`; NULL if no kernels are kept on disk */
    int cores;
    bool may_spin;      /* threads look for more work for a moment before they sleep */
    struct arena arena; /* holds the strings that do not point into argv */
};

/* Call config_free whether it succeeds or not. */
bool config_read(struct config *config, int argc, char **argv, struct error *error);
void config_free(struct config *config);

void config_print_help(FILE *file);
