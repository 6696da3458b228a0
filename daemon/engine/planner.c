#include "daemon/engine/planner.h"

#include "daemon/common/log.h"
#include "ops/replay/recording_cache.h"

/* Enough for thousands of short programs, or a few of the longest, fused and unfused. */
#define PROGRAM_CACHE_SIZE (64 * MIB)
#define RECORDING_CACHE_SIZE (32 * MIB)

enum {
    IDLE_KERNELS = 1024, /* besides those of the cached programs */
    CORES_PER_COMPILER = 4
};

/* Scratch arrays cannot be evicted to make room. */
static bool fits(const struct planner *planner, size_t size, double seconds) {
    struct engine *engine = CONTAINER_OF(planner, struct engine, planner);
    struct residency *residency = &engine->residency;
    HOLD(&residency->mutex);
    return size_add(size, residency->scratch) <= residency->limit &&
           seconds <= engine->config->max_job_seconds;
}

static void warn(const char *message) {
    log_line(LOG_WARNING, "%s", message);
}

static struct kernel_cache *open_kernels(const struct engine *engine, struct error *error) {
    const struct config *config = engine->config;
    const struct kernel_cache_settings settings = {
        .compiler = engine->backend->compiler,
        .thread_count = MIN(MAX(config->cores / CORES_PER_COMPILER, 1), MOST_COMPILER_THREADS),
        .idle_limit = IDLE_KERNELS,
        .folder = config->kernel_dir,
        .folder_limit = config->max_cache,
        .warn = warn};
    return kernel_cache_open(&settings, error);
}

bool planner_open(struct engine *engine, struct error *error) {
    struct planner *planner = &engine->planner;
    planner->backend = engine->backend;
    planner->waits_for_fusion = engine->config->waits_for_compiler;
    planner->fits = fits;
    return (planner->cache = program_cache_open(PROGRAM_CACHE_SIZE, error)) &&
           (planner->recordings = recording_cache_open(RECORDING_CACHE_SIZE, error)) &&
           (!engine->backend->compiler || (planner->kernels = open_kernels(engine, error)));
}

void planner_close(struct engine *engine) {
    if (engine->planner.recordings)
        recording_cache_close(engine->planner.recordings);
    if (engine->planner.cache)
        program_cache_close(engine->planner.cache);
    if (engine->planner.kernels)
        kernel_cache_close(engine->planner.kernels);
}
