/* A kernel that is requested joins a queue. A compiler thread reads it from disk or compiles it, at
 * low priority. The one loader thread then puts it on the device.
 *
 * Loading has a thread of its own because other jobs' launches wait while it happens. So it must
 * not run at low priority, and it takes all the kernels that are ready in one go. */
#include "ops/jit/kernel_cache.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/thread.h"
#include "ops/jit/kernel_files.h"

#define USUAL_COMPILE_SECONDS 0.5
#define INTERRUPT_CHECK_SECONDS 0.05
#define RETRY_SECONDS 60 /* after a failure for lack of memory */

enum {
    BUCKET_COUNT = 1024,
    QUEUE_CAPACITY = 256,
    /* Not the lowest priority, since a job may come to wait for a kernel that is half compiled. */
    COMPILER_NICENESS = 10
};

struct jit_kernel {
    struct kernel_cache *cache;
    void *_Atomic handle;

    /* The cache's mutex guards the rest, except that the thread which is compiling or loading a
     * kernel has its code and its error to itself. */
    enum {
        UNREQUESTED,
        QUEUED,
        BUILDING, /* being compiled or loaded */
        LOADED,
        FAILED
    } state;
    int references; /* the cache holds one itself while the kernel is queued or building */
    struct list in_bucket;
    struct list link; /* in `queue`, `compiled` or `idle`, or in none */
    double wanted_seconds, retry_at;
    struct object_code code;
    struct error error;
    uint64_t hash;
    char *source;
};

struct kernel_cache {
    struct kernel_cache_settings settings;
    struct kernel_folder folder;
    struct thread compilers[MOST_COMPILER_THREADS], loader;
    atomic_bool closing, has_warned_of_disk;

    pthread_mutex_t mutex; /* for what follows */
    pthread_cond_t has_queued, has_compiled, has_finished;
    struct list queue, compiled;
    struct list idle; /* loaded, with no references; the longest unused first */
    int queue_length, idle_count;
    struct kernel_counts counts;
    struct list buckets[BUCKET_COUNT];
};

static struct jit_kernel *kernel_of(struct list *link) {
    return CONTAINER_OF(link, struct jit_kernel, link);
}

static void destroy(struct jit_kernel *kernel) {
    free(kernel->code.data);
    free(kernel->source);
    free(kernel);
}

/* Changes of state. All of these need the mutex held. */

static void add_reference(struct jit_kernel *kernel) {
    if (kernel->references++ == 0 && kernel->state == LOADED) {
        list_remove(&kernel->link);
        kernel->cache->idle_count--;
    }
}

static void drop_reference(struct jit_kernel *kernel) {
    if (--kernel->references > 0)
        return;
    if (kernel->state == LOADED) {
        list_append(&kernel->cache->idle, &kernel->link);
        kernel->cache->idle_count++;
    } else {
        list_remove(&kernel->in_bucket);
        destroy(kernel);
    }
}

static void enqueue(struct jit_kernel *kernel) {
    struct kernel_cache *cache = kernel->cache;
    add_reference(kernel);
    kernel->state = QUEUED;
    list_append(&cache->queue, &kernel->link);
    cache->queue_length++;
    cache->counts.pending++;
    pthread_cond_signal(&cache->has_queued);
}

static void dequeue(struct jit_kernel *kernel) {
    kernel->state = BUILDING;
    list_remove(&kernel->link);
    kernel->cache->queue_length--;
}

/* Ends a kernel's building. With no handle it has failed, and its error says why. */
static void finish(struct jit_kernel *kernel, void *handle) {
    struct kernel_cache *cache = kernel->cache;
    kernel->handle = handle;
    kernel->state = handle ? LOADED : FAILED;
    if (handle) {
        cache->counts.loaded++;
    } else {
        cache->counts.failed++;
        kernel->retry_at =
            kernel->error.code == ERROR_BUSY ? clock_now() + RETRY_SECONDS : INFINITY;
    }
    cache->counts.pending--;
    pthread_cond_broadcast(&cache->has_finished);
    drop_reference(kernel);
}

/* Compiling. */

static bool compile(struct jit_kernel *kernel) {
    struct kernel_cache *cache = kernel->cache;
    const struct compiler *compiler = cache->settings.compiler;
    if (!compiler->compile(compiler->state, kernel->source, &cache->closing, &kernel->code,
                           &kernel->error)) {
        if (!cache->closing)
            cache->settings.warn(kernel->error.message);
        return false;
    }
    struct error error;
    if (cache->folder.path &&
        !kernel_file_write(&cache->folder, kernel->source, kernel->code, &error) &&
        !atomic_exchange(&cache->has_warned_of_disk, true))
        cache->settings.warn(error.message);
    return true;
}

/* Gets the code for a kernel that this thread has dequeued, and hands it to the loader. */
static void build(struct jit_kernel *kernel) {
    struct kernel_cache *cache = kernel->cache;
    const bool was_read =
        cache->folder.path && kernel_file_read(&cache->folder, kernel->source, &kernel->code);
    const bool has_code = was_read || compile(kernel);
    HOLD(&cache->mutex);
    if (!has_code) {
        finish(kernel, NULL);
        return;
    }
    cache->counts.read += was_read;
    cache->counts.compiled += !was_read;
    list_append(&cache->compiled, &kernel->link);
    pthread_cond_signal(&cache->has_compiled);
}

/* Waits for one. NULL once the cache is closing. */
static struct jit_kernel *take_most_wanted(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    while (!cache->closing && list_is_empty(&cache->queue))
        pthread_cond_wait(&cache->has_queued, &cache->mutex);
    if (cache->closing)
        return NULL;
    struct jit_kernel *most_wanted = kernel_of(cache->queue.next);
    LIST_EACH (link, &cache->queue)
        if (kernel_of(link)->wanted_seconds > most_wanted->wanted_seconds)
            most_wanted = kernel_of(link);
    dequeue(most_wanted);
    return most_wanted;
}

static void *run_compiler(void *cache) {
    /* On Linux each thread has a niceness of its own. If this fails, only fairness suffers. */
    const id_t thread = (id_t)gettid();
    (void)setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + COMPILER_NICENESS);
    for (struct jit_kernel *kernel; (kernel = take_most_wanted(cache));)
        build(kernel);
    return NULL;
}

/* Loading. */

/* False once the cache is closing. */
static bool wait_for_compiled(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    while (!cache->closing && list_is_empty(&cache->compiled))
        pthread_cond_wait(&cache->has_compiled, &cache->mutex);
    return !cache->closing;
}

static struct jit_kernel *take_compiled(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    return list_is_empty(&cache->compiled) ? NULL : kernel_of(list_pop(&cache->compiled));
}

/* Takes an idle kernel out of the cache, if there are more than `limit`. */
static struct jit_kernel *take_surplus(struct kernel_cache *cache, int limit) {
    HOLD(&cache->mutex);
    if (cache->idle_count <= limit)
        return NULL;
    struct jit_kernel *kernel = kernel_of(list_pop(&cache->idle));
    list_remove(&kernel->in_bucket);
    cache->idle_count--;
    cache->counts.loaded--;
    return kernel;
}

static void unload_surplus(struct kernel_cache *cache, int limit) {
    const struct compiler *compiler = cache->settings.compiler;
    for (struct jit_kernel *kernel; (kernel = take_surplus(cache, limit));) {
        compiler->unload(compiler->state, kernel->handle);
        destroy(kernel);
    }
}

static void end_load(struct jit_kernel *kernel, void *handle) {
    struct kernel_cache *cache = kernel->cache;
    if (!handle)
        cache->settings.warn(kernel->error.message);
    free(kernel->code.data);
    kernel->code = (struct object_code){0};
    HOLD(&cache->mutex);
    finish(kernel, handle);
}

static void load_compiled(struct kernel_cache *cache) {
    const struct compiler *compiler = cache->settings.compiler;
    struct error error;
    if (!compiler->begin_loading(compiler->state, &error)) {
        struct jit_kernel *kernel = take_compiled(cache);
        kernel->error = error;
        end_load(kernel, NULL);
        return;
    }
    unload_surplus(cache, cache->settings.idle_limit);
    for (struct jit_kernel *kernel; (kernel = take_compiled(cache));)
        end_load(kernel, compiler->load(compiler->state, kernel->code, &kernel->error));
    compiler->end_loading(compiler->state);
}

static void *run_loader(void *cache) {
    while (wait_for_compiled(cache))
        load_compiled(cache);
    return NULL;
}

/* The cache. */

struct kernel_cache *kernel_cache_open(const struct kernel_cache_settings *settings,
                                       struct error *error) {
    struct kernel_cache *cache = malloc(sizeof *cache);
    if (!cache) {
        error_set(error, ERROR_BUSY, "out of memory for the cache of kernels");
        return NULL;
    }
    *cache = (struct kernel_cache){
        .settings = *settings,
        .folder = {settings->folder, settings->folder_limit, settings->compiler->identity},
        .mutex = MUTEX_INITIALIZER,
        .has_queued = PTHREAD_COND_INITIALIZER,
        .has_compiled = PTHREAD_COND_INITIALIZER,
        .has_finished = PTHREAD_COND_INITIALIZER};
    list_init(&cache->queue);
    list_init(&cache->compiled);
    list_init(&cache->idle);
    for (int index = 0; index < BUCKET_COUNT; index++)
        list_init(&cache->buckets[index]);
    bool ok = thread_start(&cache->loader, "kernel-loader", run_loader, cache, error);
    for (int index = 0; ok && index < settings->thread_count; index++)
        ok = thread_start(&cache->compilers[index], "compiler", run_compiler, cache, error);
    if (ok)
        return cache;
    kernel_cache_close(cache);
    return NULL;
}

static void tell_threads_to_stop(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    cache->closing = true;
    pthread_cond_broadcast(&cache->has_queued);
    pthread_cond_broadcast(&cache->has_compiled);
}

void kernel_cache_close(struct kernel_cache *cache) {
    tell_threads_to_stop(cache);
    thread_join(&cache->loader);
    for (int index = 0; index < MOST_COMPILER_THREADS; index++)
        thread_join(&cache->compilers[index]);

    /* Only a lost device fails to begin, and then the process is about to exit. */
    const struct compiler *compiler = cache->settings.compiler;
    struct error ignored;
    if (cache->idle_count > 0 && compiler->begin_loading(compiler->state, &ignored)) {
        unload_surplus(cache, 0);
        compiler->end_loading(compiler->state);
    }
    for (int index = 0; index < BUCKET_COUNT; index++)
        LIST_EACH (link, &cache->buckets[index])
            destroy(CONTAINER_OF(link, struct jit_kernel, in_bucket));
    free(cache);
}

struct kernel_counts kernel_cache_counts(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    return cache->counts;
}

void kernel_cache_count_fallback(struct kernel_cache *cache) {
    HOLD(&cache->mutex);
    cache->counts.fallbacks++;
}

/* One kernel. */

/* A kernel that is added takes the source for its own. */
static struct jit_kernel *find_or_add(struct kernel_cache *cache, char **source) {
    const uint64_t hash = XXH3_64bits(*source, strlen(*source));
    struct list *bucket = &cache->buckets[hash % BUCKET_COUNT];
    HOLD(&cache->mutex);
    LIST_EACH (link, bucket) {
        struct jit_kernel *kernel = CONTAINER_OF(link, struct jit_kernel, in_bucket);
        if (kernel->hash == hash && strcmp(kernel->source, *source) == 0) {
            add_reference(kernel);
            return kernel;
        }
    }
    struct jit_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return NULL;
    *kernel = (struct jit_kernel){.cache = cache, .references = 1, .hash = hash, .source = *source};
    *source = NULL;
    list_append(bucket, &kernel->in_bucket);
    return kernel;
}

struct jit_kernel *kernel_cache_get(struct kernel_cache *cache, const struct work *work,
                                    const struct buffers *buffers, struct error *error) {
    const struct compiler *compiler = cache->settings.compiler;
    char *source = compiler->write_source(compiler->state, work, buffers, error);
    if (!source)
        return NULL;
    struct jit_kernel *kernel = find_or_add(cache, &source);
    free(source);
    if (!kernel)
        error_set(error, ERROR_BUSY, "out of memory for a generated kernel");
    return kernel;
}

void kernel_release(struct jit_kernel *kernel) {
    HOLD(&kernel->cache->mutex);
    drop_reference(kernel);
}

void *kernel_handle(const struct jit_kernel *kernel) {
    return kernel->handle;
}

/* A program's kernels. */

void kernels_release(struct kernel_set kernels) {
    for (int index = 0; index < kernels.count; index++)
        kernel_release(kernels.items[index]);
}

static bool kernels_are_loaded(struct kernel_set kernels) {
    for (int index = 0; index < kernels.count; index++)
        if (!kernels.items[index]->handle)
            return false;
    return true;
}

double kernels_wait_seconds(struct kernel_set kernels) {
    if (kernels_are_loaded(kernels))
        return 0;
    struct kernel_cache *cache = kernels.items[0]->cache;
    HOLD(&cache->mutex);
    double missing = 0;
    for (int index = 0; index < kernels.count; index++) {
        if (kernels.items[index]->state == FAILED)
            return INFINITY;
        missing += kernels.items[index]->state != LOADED;
    }
    const int at_once = cache->settings.thread_count + 1; /* the waiting thread compiles too */
    return ceil(missing / at_once) * USUAL_COMPILE_SECONDS;
}

void kernels_request(struct kernel_set kernels, double seconds) {
    if (kernels_are_loaded(kernels))
        return;
    struct kernel_cache *cache = kernels.items[0]->cache;
    HOLD(&cache->mutex);
    for (int index = 0; index < kernels.count; index++) {
        struct jit_kernel *kernel = kernels.items[index];
        kernel->wanted_seconds += seconds;
        const bool is_due = kernel->state == UNREQUESTED ||
                            (kernel->state == FAILED && clock_now() > kernel->retry_at);
        if (is_due && cache->queue_length < QUEUE_CAPACITY)
            enqueue(kernel);
    }
}

/* A job that cannot do without its kernels goes first, and gives a failed one another try. */
static void insist(struct kernel_set kernels) {
    HOLD(&kernels.items[0]->cache->mutex);
    for (int index = 0; index < kernels.count; index++) {
        struct jit_kernel *kernel = kernels.items[index];
        kernel->wanted_seconds = INFINITY;
        if (kernel->state == UNREQUESTED || kernel->state == FAILED)
            enqueue(kernel);
    }
}

static bool take_if_queued(struct jit_kernel *kernel) {
    HOLD(&kernel->cache->mutex);
    if (kernel->state != QUEUED)
        return false;
    dequeue(kernel);
    return true;
}

/* Waits a short while for a kernel to be loaded. False if it has failed. */
static bool wait_briefly(struct jit_kernel *kernel, struct error *error) {
    struct kernel_cache *cache = kernel->cache;
    HOLD(&cache->mutex);
    if (kernel->state == QUEUED || kernel->state == BUILDING)
        condition_wait_for(&cache->has_finished, &cache->mutex, INTERRUPT_CHECK_SECONDS);
    if (kernel->state != FAILED)
        return true;
    *error = kernel->error;
    return false;
}

bool kernels_await(struct kernel_set kernels, struct interrupt interrupt, struct error *error) {
    if (kernels_are_loaded(kernels))
        return true;
    insist(kernels);
    for (int index = 0; index < kernels.count; index++) {
        if (!interrupt_check(interrupt, error))
            return false;
        if (take_if_queued(kernels.items[index]))
            build(kernels.items[index]);
    }
    for (int index = 0; index < kernels.count; index++)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the set's reference keeps the kernel */
        while (!kernels.items[index]->handle)
            if (!interrupt_check(interrupt, error) || !wait_briefly(kernels.items[index], error))
                return false;
    return true;
}
