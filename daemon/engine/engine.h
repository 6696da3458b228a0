/* Everything between a decoded request and its reply: budgets, queues, streams and the store. This
 * is their shared state, and what can be read from it. lifecycle.h starts and stops them. */
#pragma once

#include "daemon/common/config.h"
#include "daemon/engine/lanes/dispatch_state.h"
#include "daemon/engine/lanes/queue.h"
#include "daemon/engine/lanes/runner.h"
#include "daemon/engine/memory/account.h"
#include "daemon/engine/memory/regions.h"
#include "daemon/functions/functions.h"
#include "daemon/store/store.h"
#include "ops/plan/plan.h"

enum {
    SAVERS = 6,
    MAX_PROGRAM_THREADS = 16
};

struct engine {
    const struct config *config;
    struct backend *backend;
    struct owners owners;
    struct owner *default_owner;
    struct host_budget host;
    struct regions regions;
    struct residency residency;
    struct store store;
    struct functions functions;
    struct workers cpu_workers, cleaner;

    struct queue queues[QUEUE_COUNT];
    struct dispatcher dispatcher;
    struct runner runners[MAX_STREAMS], savers[SAVERS];
    struct thread program_threads[MAX_PROGRAM_THREADS];
    int lane_streams[LANE_COUNT];
    _Atomic double last_large_job;

    struct planner planner;
    struct halt halt;

    struct {
        struct thread thread;
        pthread_mutex_t mutex;
        pthread_cond_t told_to_stop;
        bool stopping;
    } housekeeper;
};

/* The small lane's streams come first. */
static inline enum lane engine_lane_of_stream(const struct engine *engine, int index) {
    return index < engine->lane_streams[LANE_SMALL] ? LANE_SMALL : LANE_LARGE;
}

/* How long the stream that is furthest behind has been overdue; 0 if none is. */
double engine_stalled_seconds(const struct engine *engine);
int engine_busy_streams(const struct engine *engine, enum lane lane);

struct memory_usage {
    size_t limit, used, cached;
};

struct memory_usage engine_host_memory(struct engine *engine);
struct memory_usage engine_shared_memory(struct engine *engine);
struct memory_usage engine_device_memory(struct engine *engine);
