#include "daemon/engine/engine.h"

#include <math.h>

/* A GPU may finish one stream's long kernel before it starts another's short one, so each stream
 * is allowed the time for all the work in hand. For the same reason, the streams that were behind
 * a long kernel are timed from when it ended. */
double engine_stalled_seconds(const struct engine *engine) {
    double oldest_progress = INFINITY, allowances = 0, long_wait_ended = 0;
    for (int i = 0; i < engine->config->streams; i++) {
        const double due = engine->runners[i].due, allowance = engine->runners[i].allowance;
        if (due) {
            oldest_progress = MIN(oldest_progress, due - allowance);
            allowances += allowance;
        }
        long_wait_ended = fmax(long_wait_ended, engine->runners[i].long_wait_ended);
    }
    return fmax(clock_now() - fmax(oldest_progress, long_wait_ended) - allowances, 0);
}

int engine_busy_streams(const struct engine *engine, enum lane lane) {
    int busy = 0;
    for (int i = 0; i < engine->config->streams; i++)
        busy += engine_lane_of_stream(engine, i) == lane && engine->runners[i].due;
    return busy;
}

struct memory_usage engine_host_memory(struct engine *engine) {
    return (struct memory_usage){engine->host.total, host_budget_used(&engine->host),
                                 host_pool_cached_size(&engine->host.pool)};
}

struct memory_usage engine_shared_memory(struct engine *engine) {
    return (struct memory_usage){engine->regions.limit, regions_size(&engine->regions), 0};
}

struct memory_usage engine_device_memory(struct engine *engine) {
    const struct residency_usage usage = residency_usage(&engine->residency);
    return (struct memory_usage){engine->residency.limit, usage.reserved + usage.resident,
                                 engine->backend->calls->cached_size(engine->backend)};
}
