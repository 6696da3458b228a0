#include "daemon/self_test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/backend.h"
#include "daemon/device.h"
#include "daemon/engine/lifecycle.h"
#include "daemon/engine/local_job.h"

/* Each check computes on `a` and `b`, which both backends draw from the same seeds. Its result is
 * compared at a size that the CPU computes quickly, and it is timed at a size that keeps a GPU
 * busy. */
static const struct check {
    const char *family, *expression;
    double tolerance;     /* relative to the largest element */
    double bytes_touched; /* for each element of `a`; 0 for a matmul */
} checks[] = {
    {"create", "random(shape=(a.shape[0], a.shape[1]), seed=3, dtype='float32')", 0, 4},
    {"elementwise", "a + b", 0, 12},
    {"math", "exp(a)", 1e-6, 8},
    {"fused", "sqrt(sum((a - b) ** 2))", 1e-6, 8},
    {"reduce", "sum(a, axis=0)", 1e-6, 4},
    {"scan", "cumsum(a)", 1e-6, 8},
    {"sort", "sort(a)", 0, 8},
    {"topk", "v, i = topk(a, k=10); i", 0, 4},
    {"layout", "copy(a.T)", 0, 8},
    {"matmul", "a @ b", 1e-5, 0},
    {"tiled matmul", "matmul(a, b, kernel='tiled')", 1e-5, 0},
};

enum {
    COMPARED_SIDE = 600,
    TIMED_SIDE = 8192,
    TIMED_SIDE_ON_CPU = 512,
    MOST_ARRAYS = 8 /* of the timed size that a check holds at once, with its workspace */
};

/* Runs a job and keeps only its error and compute time. */
static bool run_for_time(struct engine *engine, const char *op, const char *json,
                         double *milliseconds, struct error *error) {
    struct local_job local;
    const bool ok = local_job_run(&local, engine, op, json);
    *milliseconds = local.job.reply.milliseconds[PHASE_COMPUTE];
    *error = local.job.error;
    job_free(&local.job);
    return ok;
}

static bool draw_operands(struct engine *engine, int side, struct error *error) {
    for (int i = 0; i < 2; i++) {
        char json[160];
        double unused;
        snprintf(json, sizeof json,
                 "{\"shape\": [%d, %d], \"seed\": %d, \"dtype\": \"float32\", \"store\": \"%c\", "
                 "\"ttl\": 3600}",
                 side, side, i + 1, 'a' + i);
        if (!run_for_time(engine, "random", json, &unused, error))
            return false;
    }
    return true;
}

static double element(const struct array *array, int64_t index) {
    return array->dtype == DTYPE_FLOAT32 ? ((const float *)array->data)[index]
                                         : (double)((const int64_t *)array->data)[index];
}

static bool agree(const struct array *got, const struct array *wanted, double tolerance,
                  struct error *error) {
    if (got->dtype != wanted->dtype || !shape_equal(&got->shape, &wanted->shape))
        return fail(error, ERROR_INTERNAL, "the type or shape differs from the CPU's");
    const int64_t count = shape_count(&wanted->shape);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(element(wanted, i)));
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(element(got, i) - element(wanted, i)) <= tolerance * largest))
            return fail(error, ERROR_INTERNAL, "element %lld is %.9g, and the CPU has %.9g",
                        (long long)i, element(got, i), element(wanted, i));
    return true;
}

static bool compare(const struct check *check, struct engine *engines[2], struct error *error) {
    char json[160];
    snprintf(json, sizeof json, "{\"expr\": \"%s\"}", check->expression);
    struct local_job runs[2];
    bool ok = true;
    for (int i = 0; i < 2; i++)
        if (!local_job_run(&runs[i], engines[i], "eval", json)) {
            *error = runs[i].job.error;
            ok = false;
        }
    ok = ok && agree(&runs[0].job.reply.outputs[0].array, &runs[1].job.reply.outputs[0].array,
                     check->tolerance, error);
    job_free(&runs[0].job);
    job_free(&runs[1].job);
    return ok;
}

static bool report_speed(const struct check *check, struct engine *engine, double side,
                         struct error *error) {
    char json[200];
    double milliseconds;
    snprintf(json, sizeof json,
             "{\"expr\": \"%s\", \"repeat\": 3, \"store\": \"out\", \"ttl\": 3600}",
             check->expression);
    if (!run_for_time(engine, "eval", json, &milliseconds, error))
        return false;
    const double bytes = side * side * check->bytes_touched, matmul_flops = 2 * side * side * side;
    const double amount = check->bytes_touched ? bytes : matmul_flops;
    printf("PASS  %-13s %9.1f %s\n", check->family, amount / milliseconds * 1e-6,
           check->bytes_touched ? "GB/s" : "GFLOP/s");
    return true;
}

static int timed_side(const struct engine *engine) {
    int side = engine->backend->memory_kind == MEMORY_HOST ? TIMED_SIDE_ON_CPU : TIMED_SIDE;
    while (MOST_ARRAYS * sizeof(float) * side * side > engine->residency.limit && side > 1)
        side /= 2;
    return side;
}

static bool run_checks(struct engine *engines[2], struct error *error) {
    const struct backend *backend = engines[0]->backend;
    const int side = timed_side(engines[0]);
    printf("Checking %s (%s) against the CPU backend; speeds are for %dx%d float32\n",
           backend->device, backend->model, side, side);
    struct error verdicts[COUNT_OF(checks)] = {0};
    if (!draw_operands(engines[0], COMPARED_SIDE, error) ||
        !draw_operands(engines[1], COMPARED_SIDE, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        compare(&checks[i], engines, &verdicts[i]);
    if (!draw_operands(engines[0], side, error))
        return false;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (verdicts[i].code || !report_speed(&checks[i], engines[0], side, &verdicts[i])) {
            printf("FAIL  %-13s %s\n", checks[i].family, verdicts[i].message);
            failures++;
        }
    return !failures || fail(error, ERROR_INTERNAL, "%d of the checks failed", failures);
}

bool self_test(const struct config *config, struct error *error) {
    struct config in_memory = *config;
    in_memory.state_dir = NULL;  /* so that it can run beside a daemon */
    in_memory.kernel_dir = NULL; /* so that it tests the compiler too */
    in_memory.waits_for_compiler = true;
    struct backend *backends[2] = {device_open(config, error), NULL};
    struct engine *engines[2] = {NULL, NULL};
    const bool ok = backends[0] && (backends[1] = cpu_backend_open(error)) &&
                    (engines[0] = engine_open(&in_memory, backends[0], error)) &&
                    (engines[1] = engine_open(&in_memory, backends[1], error)) &&
                    run_checks(engines, error);
    for (int i = 0; i < 2; i++) {
        if (engines[i])
            engine_close(engines[i]);
        if (backends[i])
            backends[i]->calls->close(backends[i]);
    }
    return ok;
}
