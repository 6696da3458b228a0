#include "daemon/monitor/metrics.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "ops/language/compiler/compiler.h"
#include "ops/language/loops/repeat.h"
#include "ops/replay/recording_cache.h"

/* The first rows count requests with no op, by their enum function_action, and the next counts
 * deletes. Each op's row follows, by its index. */
enum {
    ROW_DELETE = ACTION_COUNT,
    FIRST_OP_ROW
};

static const double bucket_seconds[BUCKET_COUNT] = {1e-5,   2.5e-5, 5e-5, 1e-4,  2.5e-4, 5e-4, 1e-3,
                                                    2.5e-3, 5e-3,   0.01, 0.025, 0.05,   0.1,  0.25,
                                                    0.5,    1,      2.5,  5,     10,     60};

static const char *const lane_names[LANE_COUNT] = {"small", "large"};

bool metrics_init(struct metrics *metrics, struct error *error) {
    metrics->row_count = FIRST_OP_ROW + op_count();
    metrics->jobs = calloc(metrics->row_count, sizeof *metrics->jobs);
    return metrics->jobs || fail(error, ERROR_BUSY, "out of memory for the metrics");
}

void metrics_free(struct metrics *metrics) {
    free(metrics->jobs);
}

static unsigned long long read_counter(const atomic_ullong *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Each counter has one writer, so a plain load and store are enough, and cost less than an atomic
 * add. */
static void increase(atomic_ullong *counter, unsigned long long amount) {
    atomic_store_explicit(counter, read_counter(counter) + amount, memory_order_relaxed);
}

void metrics_count(struct metrics *metrics, const struct job *job) {
    const size_t row = job->op        ? FIRST_OP_ROW + op_index(job->op)
                       : job->deletes ? ROW_DELETE
                                      : job->function.action;
    assert(row < metrics->row_count);
    increase(&metrics->jobs[row][job->error.code], 1);
    if (job->error.code || !job->op)
        return;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const double seconds = job->reply.milliseconds[phase] * 1e-3;
        int bucket = 0;
        while (bucket < BUCKET_COUNT && seconds > bucket_seconds[bucket])
            bucket++;
        increase(&metrics->phases[phase].buckets[bucket], 1);
        increase(&metrics->phases[phase].nanoseconds, (unsigned long long)(seconds * 1e9));
    }
}

static void print_heading(FILE *file, const char *name, const char *type, const char *help) {
    fprintf(file, "# HELP arrayd_%s %s\n# TYPE arrayd_%s %s\n", name, help, name, type);
}

static void print_gauge(FILE *file, const char *name, const char *help, size_t value) {
    print_heading(file, name, "gauge", help);
    fprintf(file, "arrayd_%s %zu\n", name, value);
}

static void print_counter(FILE *file, const char *name, const char *help,
                          unsigned long long value) {
    print_heading(file, name, "counter", help);
    fprintf(file, "arrayd_%s %llu\n", name, value);
}

static const char *row_name(size_t row) {
    if (row < ACTION_COUNT)
        return row == ACTION_NONE ? "none" : function_action_name((enum function_action)row);
    if (row == ROW_DELETE)
        return "delete";
    const char *name = op_name(op_at(row - FIRST_OP_ROW));
    return strcmp(name, "delete") == 0 ? "np.delete" : name; /* two series may not share a label */
}

/* Only outcomes that have happened are printed, so an op that nobody uses adds no series. */
static void print_row(FILE *file, const struct scrape *scrape, size_t row) {
    unsigned long long counts[ERROR_CODE_COUNT] = {0};
    for (int part = 0; part < scrape->part_count; part++)
        for (enum error_code code = 0; code < ERROR_CODE_COUNT; code++)
            counts[code] += read_counter(&scrape->parts[part]->jobs[row][code]);
    for (enum error_code code = 0; code < ERROR_CODE_COUNT; code++)
        if (counts[code])
            fprintf(file, "arrayd_jobs_total{op=\"%s\",status=\"%u\",code=\"%s\"} %llu\n",
                    row_name(row), error_status(code), error_name(code), counts[code]);
}

/* A Prometheus bucket also counts everything in the buckets below it. */
static void print_phase(FILE *file, const struct scrape *scrape, enum phase phase) {
    const char *name = phase_name(phase);
    unsigned long long count = 0, nanoseconds = 0;
    for (int bucket = 0; bucket <= BUCKET_COUNT; bucket++) {
        char bound[16] = "+Inf";
        if (bucket < BUCKET_COUNT)
            snprintf(bound, sizeof bound, "%g", bucket_seconds[bucket]);
        for (int part = 0; part < scrape->part_count; part++)
            count += read_counter(&scrape->parts[part]->phases[phase].buckets[bucket]);
        fprintf(file, "arrayd_phase_seconds_bucket{phase=\"%s\",le=\"%s\"} %llu\n", name, bound,
                count);
    }
    for (int part = 0; part < scrape->part_count; part++)
        nanoseconds += read_counter(&scrape->parts[part]->phases[phase].nanoseconds);
    fprintf(file, "arrayd_phase_seconds_sum{phase=\"%s\"} %.9f\n", name,
            (double)nanoseconds * 1e-9);
    fprintf(file, "arrayd_phase_seconds_count{phase=\"%s\"} %llu\n", name, count);
}

static void print_by_lane(FILE *file, const char *name, const char *help, int small, int large) {
    print_heading(file, name, "gauge", help);
    fprintf(file, "arrayd_%s{lane=\"%s\"} %d\narrayd_%s{lane=\"%s\"} %d\n", name,
            lane_names[LANE_SMALL], small, name, lane_names[LANE_LARGE], large);
}

static void print_by_place(FILE *file, const char *name, const char *help, size_t host,
                           size_t device) {
    print_heading(file, name, "gauge", help);
    fprintf(file, "arrayd_%s{place=\"host\"} %zu\narrayd_%s{place=\"device\"} %zu\n", name, host,
            name, device);
}

static void print_kernels(FILE *file, struct kernel_cache *kernels) {
    const struct kernel_counts counts =
        kernels ? kernel_cache_counts(kernels) : (struct kernel_counts){0};
    print_gauge(file, "kernels_pending", "Generated kernels that are yet to be compiled or loaded.",
                counts.pending);
    print_gauge(file, "kernels_loaded", "Generated kernels on the device.", counts.loaded);
    print_counter(file, "kernels_compiled_total", "Kernels that were compiled.", counts.compiled);
    print_counter(file, "kernels_read_total", "Kernels that were found on disk.", counts.read);
    print_counter(file, "kernels_failed_total", "Kernels that failed to compile or to load.",
                  counts.failed);
    print_counter(file, "unfused_runs_total",
                  "Jobs and stages that did without kernels which were not ready.",
                  counts.fallbacks);
}

static void print_graphs(FILE *file, const struct engine *engine) {
    unsigned long long made = 0, replayed = 0;
    for (int i = 0; i < engine->config->streams; i++) {
        made += read_counter(&engine->runners[i].captures.made);
        replayed += read_counter(&engine->runners[i].captures.replayed);
    }
    print_counter(file, "graphs_made_total", "CUDA graphs that were captured.", made);
    print_counter(file, "graph_launches_total", "Times that a CUDA graph was run.", replayed);
}

static void print_engine(FILE *file, struct engine *engine) {
    print_by_lane(file, "queue_depth", "Jobs waiting for a stream.",
                  engine->queues[LANE_SMALL].depth, engine->queues[LANE_LARGE].depth);
    print_by_lane(file, "streams", "Streams.", engine->lane_streams[LANE_SMALL],
                  engine->lane_streams[LANE_LARGE]);
    print_by_lane(file, "busy_streams", "Streams that are running a job.",
                  engine_busy_streams(engine, LANE_SMALL), engine_busy_streams(engine, LANE_LARGE));

    const struct memory_usage host = engine_host_memory(engine);
    const struct memory_usage device = engine_device_memory(engine);
    print_by_place(file, "memory_limit_bytes", "The memory budget.", host.limit, device.limit);
    print_by_place(file, "memory_used_bytes", "Memory that jobs and stored arrays hold.", host.used,
                   device.used);
    print_by_place(file, "memory_cached_bytes", "Free memory kept for the next job.", host.cached,
                   device.cached);

    const struct store_usage stored = store_usage(&engine->store, NULL);
    print_gauge(file, "stored_arrays", "Stored arrays, of all token names.", stored.count);
    print_gauge(file, "stored_bytes", "The size of all stored arrays.", stored.size);

    print_counter(file, "texts_compiled_total", "Texts of programs and functions that were parsed.",
                  compile_count());
    print_counter(file, "plans_made_total", "Jobs and stages whose plan was not in the cache.",
                  program_cache_misses(engine->planner.cache));
    print_counter(file, "replays_total", "Programs and function calls that were not traced again.",
                  recording_cache_uses(engine->planner.recordings));
    print_counter(file, "untraced_iterations_total",
                  "Iterations of loops that repeated earlier ones, and were not traced.",
                  loop_skipped_count());
    print_kernels(file, engine->planner.kernels);
    print_graphs(file, engine);
}

void metrics_print(FILE *file, const struct scrape *scrape) {
    print_heading(file, "jobs_total", "counter", "Jobs and refused requests, by op and outcome.");
    for (size_t row = 0; row < scrape->parts[0]->row_count; row++)
        print_row(file, scrape, row);
    print_heading(file, "phase_seconds", "histogram", "Time in each phase of a successful job.");
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        print_phase(file, scrape, phase);
    print_gauge(file, "connections", "Open connections.", scrape->connections);
    print_engine(file, scrape->engine);
}
