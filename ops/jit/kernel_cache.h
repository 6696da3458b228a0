/* Generated kernels, by their source. Threads of its own compile and load them, each source once.
 * Any thread may call, and only kernels_await waits for more than a lock. */
#pragma once

#include "ops/jit/compiler.h"

struct kernel_cache_settings {
    const struct compiler *compiler;
    int thread_count;   /* that compile; from 1 to MOST_COMPILER_THREADS */
    int idle_limit;     /* how many kernels stay loaded though nothing refers to them */
    const char *folder; /* where kernels are kept on disk; NULL for nowhere */
    size_t folder_limit;
    void (*warn)(const char *message); /* of failures that no job may hear about */
};

enum {
    MOST_COMPILER_THREADS = 4
};

/* What the settings point to must outlast the cache. */
struct kernel_cache *kernel_cache_open(const struct kernel_cache_settings *settings,
                                       struct error *error);

/* Every kernel must have been released. What is queued is dropped. */
void kernel_cache_close(struct kernel_cache *cache);

/* Gives a reference to the kernel for some work; struct compiler says what `buffers` must hold.
 * Nothing is compiled yet. Once a kernel is loaded, it stays so until its last release. */
struct jit_kernel *kernel_cache_get(struct kernel_cache *cache, const struct work *work,
                                    const struct buffers *buffers, struct error *error);
void kernel_release(struct jit_kernel *kernel);

/* What the compiler's `load` gave, or NULL if the kernel is not loaded yet. */
void *kernel_handle(const struct jit_kernel *kernel);

/* The kernels of one program, each once. */
struct kernel_set {
    struct jit_kernel **items;
    int count;
};

void kernels_release(struct kernel_set kernels);

/* Roughly how long kernels_await would take. Infinite if one of them has failed. */
double kernels_wait_seconds(struct kernel_set kernels);

/* Has them compiled and loaded in the background. `seconds` is the time of the work that wants
 * them, and the kernels that have been wanted for longest go first. While the queue is full,
 * requests are dropped. */
void kernels_request(struct kernel_set kernels, double seconds);

/* Returns once they are loaded. The calling thread helps to compile them. */
bool kernels_await(struct kernel_set kernels, struct interrupt interrupt, struct error *error);

struct kernel_counts {
    int pending; /* queued, or being compiled or loaded */
    int loaded;
    uint64_t compiled, read, failed; /* `read` came from disk, and were not compiled */
    uint64_t fallbacks;              /* as kernel_cache_count_fallback was called */
};

struct kernel_counts kernel_cache_counts(struct kernel_cache *cache);

/* Notes that a job did without some kernels that were not loaded. */
void kernel_cache_count_fallback(struct kernel_cache *cache);
