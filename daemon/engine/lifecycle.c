#include "daemon/engine/lifecycle.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/common/machine.h"
#include "daemon/engine/housekeeper.h"
#include "daemon/engine/lanes/dispatch.h"
#include "daemon/engine/lanes/large_lane.h"
#include "daemon/engine/lanes/program_threads.h"
#include "daemon/engine/lanes/saver.h"
#include "daemon/engine/lanes/small_lane.h"
#include "daemon/engine/memory/device_budget.h"
#include "daemon/engine/planner.h"
#include "daemon/store/store_open.h"

/* How long a runner looks for work before it sleeps: about a busy client's time between jobs. */
static const double spin_seconds[LANE_COUNT] = {[LANE_SMALL] = 150e-6, [LANE_LARGE] = 600e-6};

static void init_parts(struct engine *engine) {
    const struct config *config = engine->config;
    engine->halt.mutex = (pthread_mutex_t)MUTEX_INITIALIZER;
    workers_init(&engine->cpu_workers);
    engine->owners = (struct owners){.mutex = MUTEX_INITIALIZER, .started = clock_now()};
    workers_init(&engine->cleaner);
    functions_init(&engine->functions);
    host_budget_init(&engine->host, config->host_memory, config->token_file != NULL,
                     engine->backend, &engine->cpu_workers);
    regions_init(&engine->regions, config->max_shared, &engine->host, &engine->cleaner);
    residency_init(&engine->residency, engine->backend);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        queue_init(&engine->queues[lane], lane, config->max_queue,
                   config->may_spin ? spin_seconds[lane] : 0);
    queue_init(&engine->queues[DISK_QUEUE], DISK_QUEUE, INT_MAX, 0); /* its jobs are accepted */
    queue_init(&engine->queues[PROGRAM_QUEUE], PROGRAM_QUEUE, config->max_queue, 0);
    dispatch_init(&engine->dispatcher);
    /* A third of the streams, to the nearest. With only one stream there is no small lane. */
    engine->lane_streams[LANE_SMALL] = (config->streams + 1) / 3;
    engine->lane_streams[LANE_LARGE] = config->streams - engine->lane_streams[LANE_SMALL];
}

static bool open_runner(struct engine *engine, struct runner *runner, int index,
                        enum stream_kind kind, struct error *error) {
    *runner = (struct runner){.engine = engine, .halt = &engine->halt, .index = index};
    return runner_open(runner, engine->backend, kind, error);
}

static bool start_lane_stream(struct engine *engine, int index, struct error *error) {
    struct runner *runner = &engine->runners[index];
    if (engine_lane_of_stream(engine, index) == LANE_SMALL)
        return open_runner(engine, runner, index, STREAM_URGENT, error) &&
               small_lane_start(runner, error);
    return open_runner(engine, runner, index, STREAM_ORDINARY, error) &&
           large_lane_start(runner, error);
}

static bool start_streams(struct engine *engine, struct error *error) {
    for (int i = 0; i < engine->config->streams; i++)
        if (!start_lane_stream(engine, i, error))
            return false;
    for (int i = 0; i < SAVERS; i++)
        if (!open_runner(engine, &engine->savers[i], i, STREAM_COPYING, error) ||
            !saver_start(&engine->savers[i], error))
            return false;
    return true;
}

/* After the streams have started, so that their workspaces are not counted as free. */
static bool set_device_budget(struct engine *engine, struct error *error) {
    struct backend *backend = engine->backend;
    struct memory_sizes sizes = {.requested = engine->config->gpu_memory,
                                 .host_budget = engine->config->host_memory,
                                 .ram = machine_memory()};
    if (backend->memory_kind == MEMORY_DEDICATED &&
        !backend->calls->measure_free_memory(backend, &sizes.free, error))
        return false;
    engine->residency.limit = device_budget(backend->memory_kind, sizes);
    return true;
}

struct engine *engine_open(const struct config *config, struct backend *backend,
                           struct error *error) {
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        error_set(error, ERROR_BUSY, "out of memory for the engine");
        return NULL;
    }
    engine->config = config;
    engine->backend = backend;
    init_parts(engine);
    if (store_open(&engine->store, config->state_dir, config->max_stored, &engine->owners,
                   &engine->residency, &engine->cleaner, error) &&
        functions_open(&engine->functions, &engine->store.disk, &engine->owners, error) &&
        (engine->default_owner = owners_get(&engine->owners, DEFAULT_OWNER, error)) &&
        planner_open(engine, error) &&
        workers_start(&engine->cpu_workers, "cpu", config->cores, error) &&
        workers_start(&engine->cleaner, "cleaner", 1, error) && start_streams(engine, error) &&
        program_threads_start(engine, error) && set_device_budget(engine, error) &&
        housekeeper_start(engine, error))
        return engine;
    engine_close(engine);
    return NULL;
}

static void stop_runners(struct runner *runners, int count) {
    for (int i = 0; i < count; i++) {
        thread_join(&runners[i].thread);
        runner_close(&runners[i]);
    }
}

void engine_close(struct engine *engine) {
    housekeeper_stop(engine);
    for (int i = 0; i < QUEUE_COUNT; i++)
        queue_close(&engine->queues[i]);
    program_threads_join(engine);
    stop_runners(engine->runners, engine->config->streams);
    stop_runners(engine->savers, SAVERS);
    workers_stop(&engine->cpu_workers);
    workers_stop(&engine->cleaner);
    functions_close(&engine->functions);
    store_close(&engine->store, &engine->owners);
    host_pool_trim(&engine->host.pool, INFINITY);
    owners_free(&engine->owners);
    planner_close(engine);
    free(engine);
}
