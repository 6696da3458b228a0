/* Every kind of kernel on the CPU can be stopped part of the way through. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/common.h"
#include "cpu/backend.h"
#include "cpu/poller.h"

enum {
    COUNT = 8 * POLL_INTERVAL,
    UNWRITTEN = 0xa5,
    EVERY_CHECK = 1000
};

static struct stream *stream;

static bool count_down(void *argument, struct error *error) {
    int *checks_left = argument;
    return --*checks_left != 0 || fail(error, ERROR_CANCELLED, "stopped");
}

/* Stops the work at its first check, then at its second, and so on, until it ends by itself or has
 * been stopped `most_stops` times. Its inputs are zeros, but for the bytes of a sort's keys. */
static void assert_stoppable(struct work work, size_t input_size, size_t output_size,
                             int most_stops) {
    const struct backend_calls *calls = stream->backend->calls;
    uint8_t *input = calloc(input_size, 1), *output = malloc(output_size);
    void *workspace = malloc(calls->workspace_size(stream->backend, &work) + 1);
    assert_true(input && output && workspace);
    for (size_t i = 0; work.kind == WORK_SORT && i < input_size; i++)
        input[i] = (uint8_t)(i % 251);
    unsigned fault = FAULT_NONE;
    int checks_left;
    const struct buffers buffers = {.inputs = (const void *[]){input, input, input},
                                    .outputs = (void *[]){output, NULL},
                                    .workspace = workspace,
                                    .numbers = (union element[2]){{.bits = 0}},
                                    .fault = &fault,
                                    .interrupt = {count_down, &checks_left}};
    int stops = 0;
    for (; stops < most_stops; stops++) {
        struct error error = {0};
        checks_left = stops + 1;
        output[output_size - 1] = UNWRITTEN;
        if (calls->launch(stream, &work, &buffers, &error)) {
            assert_true(checks_left > 0); /* it did not run on past a failed check */
            break;
        }
        assert_int_equal(error.code, ERROR_CANCELLED);
        assert_int_equal(checks_left, 0);
        if (stops == 0)
            assert_int_equal(output[output_size - 1], UNWRITTEN);
    }
    assert_true(stops >= MIN(most_stops, 4));
    free(input);
    free(output);
    free(workspace);
}

static const struct map negation = {
    .shape = {1, {COUNT}},
    .input_count = 1,
    .step_count = 1,
    .inputs = &(const struct map_input){.dtype = DTYPE_INT8, .strides = {1}},
    .steps =
        &(const struct map_step){FUNCTION_NEGATIVE, DTYPE_INT8, DTYPE_INT8, 1, {{FROM_INPUT, 0}}},
};

static void test_maps(void **state) {
    (void)state;
    assert_stoppable((struct work){WORK_MAP, .map = &negation}, COUNT, COUNT, EVERY_CHECK);
}

static void test_reductions_and_scans(void **state) {
    (void)state;
    const struct extent extents[] = {{1, COUNT, 1}, {COUNT / 4, 4, 1}, {1, COUNT / 64, 64}};
    for (const struct extent *extent = extents; extent < extents + COUNT_OF(extents); extent++) {
        const struct scan scan = {REDUCE_MAX, DTYPE_INT8, DTYPE_INT8, .extent = *extent};
        assert_stoppable((struct work){WORK_SCAN, .scan = scan}, COUNT, COUNT, EVERY_CHECK);
        struct work work = {WORK_REDUCE,
                            .reduce = {REDUCE_MAX, DTYPE_INT8, DTYPE_INT8, .extent = *extent}};
        assert_stoppable(work, COUNT, extent->outer * extent->inner, EVERY_CHECK);
        work.reduce.source = &negation;
        assert_stoppable(work, COUNT, extent->outer * extent->inner, EVERY_CHECK);
    }
}

static void test_sorts(void **state) {
    (void)state;
    const struct sort sorts[] = {
        {DTYPE_FLOAT16, .rows = 1, .length = COUNT / 4, .keep = COUNT / 4, .values = true},
        {DTYPE_FLOAT16, .rows = 1, .length = COUNT, .keep = 3, .values = true},
        {DTYPE_FLOAT16, .rows = COUNT / 8, .length = 4, .keep = 4, .values = true},
    };
    for (const struct sort *sort = sorts; sort < sorts + COUNT_OF(sorts); sort++)
        assert_stoppable((struct work){WORK_SORT, .sort = *sort}, 2 * sort->rows * sort->length,
                         2 * sort->rows * sort->keep, EVERY_CHECK);
    const struct sort wide = {DTYPE_FLOAT32, .rows = 1, .length = COUNT / 4, .keep = COUNT / 4,
                              .values = true};
    assert_stoppable((struct work){WORK_SORT, .sort = wide}, COUNT, COUNT, EVERY_CHECK);
}

static void test_order_statistics(void **state) {
    (void)state;
    const struct order_statistics selection = {DTYPE_FLOAT32, 1, COUNT, .count = 3};
    assert_stoppable((struct work){WORK_ORDER_STATISTICS, .order_statistics = selection},
                     COUNT * sizeof(float), 3 * sizeof(float), EVERY_CHECK);
}

static void test_counting(void **state) {
    (void)state;
    /* With this many bins, the first check comes while they are being cleared. */
    const int64_t bins = 2 * (int64_t)POLL_INTERVAL;
    const struct work works[] = {
        {WORK_BINCOUNT, .bincount = {DTYPE_INT32, DTYPE_NONE, COUNT, bins}},
        {WORK_BINCOUNT, .bincount = {DTYPE_INT64, DTYPE_FLOAT64, COUNT, bins}},
        {WORK_HISTOGRAM, .histogram = {DTYPE_FLOAT32, COUNT, bins}},
    };
    for (size_t i = 0; i < COUNT_OF(works); i++)
        assert_stoppable(works[i], COUNT * sizeof(double), bins * sizeof(int64_t), EVERY_CHECK);
}

static void assert_product_stoppable(struct matmul matmul, int most_stops) {
    matmul.a.leading = matmul.k;
    matmul.b.leading = matmul.n;
    const size_t size = dtype_size(matmul.dtype);
    assert_stoppable((struct work){WORK_MATMUL, .matmul = matmul},
                     size * matmul.k * MAX(matmul.m, matmul.n),
                     size * matmul.batch * matmul.m * matmul.n, most_stops);
}

static void test_products(void **state) {
    (void)state;
    const struct matmul products[] = {
        {DTYPE_INT32, .batch = 1, .m = 1, .n = 1, .k = COUNT, .tiled = true},  /* one dot product */
        {DTYPE_INT32, .batch = 1, .m = 20, .n = 20, .k = 1000, .tiled = true}, /* our own blocks */
        {DTYPE_FLOAT16, .batch = 1, .m = 8, .n = 8, .k = 5000},                /* OpenBLAS's */
        {DTYPE_FLOAT32, .batch = 100, .m = 16, .n = 16, .k = 16},
    };
    for (size_t i = 0; i < COUNT_OF(products); i++)
        assert_product_stoppable(products[i], EVERY_CHECK);
    const struct matmul in_parts = {DTYPE_FLOAT32, .batch = 1, .m = 1700, .n = 1600, .k = 1600};
    assert_product_stoppable(in_parts, 1);
}

static void test_moves(void **state) {
    (void)state;
    const struct gather gather = {DTYPE_INT8, {1, 1, 1}, .count = COUNT};
    assert_stoppable((struct work){WORK_GATHER, .gather = gather}, COUNT * sizeof(int64_t), COUNT,
                     EVERY_CHECK);
    const struct splice rows = {DTYPE_INT8, .width = 4, .rows = {2, {COUNT / 8, 2}},
                                .strides = {8, 4}};
    assert_stoppable((struct work){WORK_SPLICE, .splice = rows}, COUNT, COUNT, EVERY_CHECK);
    const struct splice row = {DTYPE_INT8, .width = 65 * MIB, .rows = {1, {1}}};
    assert_stoppable((struct work){WORK_SPLICE, .splice = row}, row.width, row.width, 1);
}

static void test_masks(void **state) {
    (void)state;
    assert_stoppable((struct work){WORK_COUNT_MASK, .count_mask = {COUNT}}, COUNT,
                     (COUNT / MASK_TILE + 1) * sizeof(int64_t), EVERY_CHECK);
    const struct compact compact = {DTYPE_INT8, .length = COUNT, .width = 1, .count = 1};
    assert_stoppable((struct work){WORK_COMPACT, .compact = compact}, COUNT, 1, EVERY_CHECK);
}

static void test_scatters(void **state) {
    (void)state;
    const struct scatter scatters[] = {
        {DTYPE_INT8, COMBINE_SET, .length = 2, .width = 1, .count = COUNT},
        {DTYPE_INT8, COMBINE_ADD, .length = 2, .width = 1, .count = COUNT},
        {DTYPE_INT8, COMBINE_ADD, .length = 1, .width = COUNT, .count = 1},
    };
    for (size_t i = 0; i < COUNT_OF(scatters); i++)
        assert_stoppable((struct work){WORK_SCATTER, .scatter = scatters[i]},
                         COUNT * sizeof(int64_t), scatters[i].length * scatters[i].width,
                         EVERY_CHECK);
}

static void test_searches(void **state) {
    (void)state;
    const struct search search = {DTYPE_INT8, .length = COUNT, .count = COUNT / 64};
    assert_stoppable((struct work){WORK_SEARCH, .search = search}, COUNT,
                     search.count * sizeof(int64_t), EVERY_CHECK);
}

static void test_generators(void **state) {
    (void)state;
    const struct generate range = {GENERATE_RANGE, DTYPE_INT8, .count = 4 * (int64_t)COUNT};
    assert_stoppable((struct work){WORK_GENERATE, .generate = range}, 1, range.count, EVERY_CHECK);
}

int main(void) {
    struct error error;
    struct backend *backend = cpu_backend_open(&error);
    if (!backend || !(stream = backend->calls->open_stream(backend, STREAM_ORDINARY, 1, &error)))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_maps),
        cmocka_unit_test(test_reductions_and_scans),
        cmocka_unit_test(test_sorts),
        cmocka_unit_test(test_products),
        cmocka_unit_test(test_order_statistics),
        cmocka_unit_test(test_counting),
        cmocka_unit_test(test_moves),
        cmocka_unit_test(test_generators),
        cmocka_unit_test(test_masks),
        cmocka_unit_test(test_scatters),
        cmocka_unit_test(test_searches),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    backend->calls->close_stream(stream);
    backend->calls->close(backend);
    return failures;
}
