/* The GPU backend's decisions, for cards that a test machine does not have. Their attributes are
 * from NVIDIA's data sheets and the programming guide's table of compute capabilities. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "base/common.h"
#include "cuda/matmul/choice.h"
#include "ops/plan/estimate.h"
#include "ops/scalar/reduction_method.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

static const struct card {
    const char *name;
    int architecture, multiprocessors, float64_ratio;
    int megahertz, memory_megahertz, bus_bits, shared_kibibytes;
    double teraflops, gigabytes_per_second; /* published peaks, for float32 */
    int split_kibibytes;                    /* the shared memory that split takes, if it applies */
    enum matmul_choice large_float32;
} cards[] = {
    {"T4", 75, 40, 32, 1590, 5001, 256, 64, 8.1, 320, 0, MATMUL_CUBLAS},
    {"GTX 1650", 75, 14, 32, 1665, 4001, 128, 64, 3.0, 128, 0, MATMUL_CUBLAS},
    {"A100", 80, 108, 2, 1410, 1215, 5120, 163, 19.5, 1555, 96, MATMUL_CUBLAS},
    {"A100 MIG 1g.5gb", 80, 14, 2, 1410, 1215, 640, 163, 2.5, 194, 96, MATMUL_CUBLAS},
    {"RTX 3090", 86, 82, 64, 1695, 9751, 384, 99, 35.6, 936, 96, MATMUL_CUBLAS},
    {"Jetson AGX Orin", 87, 16, 64, 1300, 3200, 256, 163, 5.3, 205, 96, MATMUL_CUBLAS},
    {"L4", 89, 58, 64, 2040, 6251, 192, 99, 30.3, 300, 96, MATMUL_CUBLAS},
    {"L40S", 89, 142, 64, 2520, 9001, 384, 99, 91.6, 864, 96, MATMUL_CUBLAS},
    {"RTX 4090", 89, 128, 64, 2520, 10501, 384, 99, 82.6, 1008, 96, MATMUL_CUBLAS},
    {"H100", 90, 132, 2, 1980, 2619, 5120, 227, 67, 3350, 144, MATMUL_WIDENED},
    {"H200", 90, 132, 2, 1980, 3201, 6016, 227, 67, 4800, 144, MATMUL_WIDENED},
    {"B200", 100, 148, 2, 1965, 3996, 7680, 227, 75, 7700, 96, MATMUL_CUBLAS},
    {"RTX 5090", 120, 170, 64, 2407, 14001, 512, 99, 104.8, 1792, 96, MATMUL_CUBLAS},
    {"DGX Spark", 121, 48, 64, 2418, 4267, 256, 99, 30, 273, 96, MATMUL_CUBLAS},
};

#define EACH_CARD(card)                                                                            \
    for (const struct card *card = cards; card < cards + COUNT_OF(cards); card++)

static struct gpu_attributes attributes_of(const struct card *card) {
    return (struct gpu_attributes){.architecture = card->architecture,
                                   .code_architecture = card->architecture,
                                   .multiprocessors = card->multiprocessors,
                                   .float64_ratio = card->float64_ratio,
                                   .kilohertz = card->megahertz * 1000,
                                   .memory_kilohertz = card->memory_megahertz * 1000,
                                   .memory_bus_bits = card->bus_bits,
                                   .block_shared_memory = card->shared_kibibytes * 1024};
}

static struct gpu_attributes card_named(const char *name) {
    const struct card *card = cards;
    while (strcmp(card->name, name) != 0)
        card++;
    return attributes_of(card);
}

static struct matmul product(int64_t side, enum precision precision) {
    return (struct matmul){.dtype = DTYPE_FLOAT32,
                           .batch = 1,
                           .m = side,
                           .n = side,
                           .k = side,
                           .precision = precision};
}

static void assert_near(double estimate, double peak, const char *name) {
    if (!(estimate > peak * 0.6 && estimate < peak))
        fail_msg("%s: %g is not a little under the peak of %g", name, estimate, peak);
}

static void assert_ignored(const struct gpu_attributes *gpu, struct matmul matmul,
                           const char *words) {
    const char *reason = why_precision_is_ignored(gpu, &matmul);
    assert_non_null(reason);
    assert_non_null(strstr(reason, words));
    assert_int_not_equal(choose_matmul(gpu, &matmul), MATMUL_SPLIT);
}

static void test_rates_are_near_the_published_peaks(void **state) {
    (void)state;
    EACH_CARD (card) {
        const struct gpu_attributes gpu = attributes_of(card);
        const struct rates rates = estimate_rates(&gpu);
        const double flops = card->teraflops * 1e12;
        assert_near(rates.blas_flops[DTYPE_FLOAT32], flops, card->name);
        assert_near(rates.blas_flops[DTYPE_FLOAT64], flops / card->float64_ratio, card->name);
        assert_near(rates.bytes_per_second, card->gigabytes_per_second * 1e9, card->name);
    }
}

/* A Jetson Thor reports a memory clock and a bus width of 0. Any other value might be next. */
static void test_zeros_from_the_driver_give_usable_estimates(void **state) {
    (void)state;
    for (unsigned zeros = 0; zeros < 1 << 5; zeros++) {
        struct gpu_attributes gpu = card_named("DGX Spark");
        int *const values[] = {&gpu.memory_kilohertz, &gpu.memory_bus_bits, &gpu.kilohertz,
                               &gpu.float64_ratio, &gpu.multiprocessors};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            *values[i] = zeros >> i & 1 ? 0 : *values[i];
        const struct rates rates = estimate_rates(&gpu);
        struct work works[] = {
            {WORK_MATMUL, .matmul = product(100, PRECISION_FULL)},
            {WORK_SORT, .sort = {.dtype = DTYPE_FLOAT32, .rows = 1, .length = 1000}},
            {WORK_GENERATE, .generate = {.dtype = DTYPE_FLOAT32, .count = 1000}},
        };
        works[0].matmul.dtype = DTYPE_FLOAT64;
        for (size_t i = 0; i < COUNT_OF(works); i++) {
            const double seconds = estimate_seconds(&works[i], &rates);
            assert_true(seconds > 0 && seconds < 0.01);
        }
    }
}

/* An estimate far under the truth would let the watchdog kill the daemon in mid-job. */
static void test_no_estimate_beats_the_float64_argmax(void **state) {
    (void)state;
    struct work work = {WORK_MATMUL, .matmul = product(8192, PRECISION_FULL)};
    work.matmul.dtype = DTYPE_FLOAT64;
    work.matmul.tiled = true;
    EACH_CARD (card) {
        const struct gpu_attributes gpu = attributes_of(card);
        const struct rates rates = estimate_rates(&gpu);
        const double peak = card->teraflops * 1e12 / card->float64_ratio;
        assert_true(estimate_seconds(&work, &rates) > matmul_flops(&work.matmul) / peak);
    }
}

/* A sum over a broadcast takes no memory, so nothing but its estimate bounds its size. */
static double worst_seconds_of_broadcast_sum(const struct card *card, enum function function,
                                             enum dtype dtype, int64_t side, int64_t stride) {
    const struct map map = {
        .shape = {2, {side, side}},
        .input_count = 2,
        .step_count = 1,
        .inputs = (struct map_input[]){{dtype, .strides = {1, 0}}, {dtype, .strides = {0, stride}}},
        .steps = &(struct map_step){function, dtype, dtype, 2, {{FROM_INPUT, 0}, {FROM_INPUT, 1}}},
    };
    const struct work work = {
        WORK_REDUCE, .reduce = {REDUCE_SUM, dtype, dtype, {1, side * side, 1}, .source = &map}};
    const struct gpu_attributes gpu = attributes_of(card);
    const struct rates rates = estimate_rates(&gpu);
    return estimate_worst_seconds(&work, &rates);
}

static void test_the_worst_case_covers_slow_values_and_layouts(void **state) {
    (void)state;
    const int64_t side = 1000000;
    const double count = (double)(side * side);
    EACH_CARD (card) {
        const double instructions_per_second = card->teraflops * 1e12 / 2;
        /* CUDA's fmod takes seven integer instructions, at half rate, for each of 2098 bits. */
        assert_true(
            worst_seconds_of_broadcast_sum(card, FUNCTION_REMAINDER, DTYPE_FLOAT64, side, 1) >
            count * 2098 * 7 * 2 / instructions_per_second);
        /* A sum converts each float32 to float64, and then adds it. */
        assert_true(worst_seconds_of_broadcast_sum(card, FUNCTION_ADD, DTYPE_FLOAT32, side, 1) >
                    count * 2 * card->float64_ratio / instructions_per_second);
        /* Memory delivers at least 32 bytes for each element that is far from the last. */
        assert_true(worst_seconds_of_broadcast_sum(card, FUNCTION_ADD, DTYPE_FLOAT32, side, 64) >
                    count * 32 / (card->gigabytes_per_second * 1e9));
    }
}

static void test_split_fits_each_card_or_says_why_not(void **state) {
    (void)state;
    const struct matmul large = product(4096, PRECISION_SPLIT);
    EACH_CARD (card) {
        const struct gpu_attributes gpu = attributes_of(card);
        if (!card->split_kibibytes) {
            assert_ignored(&gpu, large, "8.0");
            assert_ignored(&gpu, product(4096, PRECISION_TF32), "8.0");
            continue;
        }
        assert_null(why_precision_is_ignored(&gpu, &large));
        assert_int_equal(choose_matmul(&gpu, &large), MATMUL_SPLIT);
        assert_int_equal(split_shared_memory(&gpu), card->split_kibibytes * 1024);
        assert_ignored(&gpu, product(511, PRECISION_SPLIT), "512");
    }
}

static void test_split_follows_the_code_that_the_card_runs(void **state) {
    (void)state;
    struct gpu_attributes gpu = card_named("H200");
    gpu.code_architecture = 80;
    assert_int_equal(split_shared_memory(&gpu), 96 * 1024);
    gpu.block_shared_memory = 64 * 1024;
    assert_ignored(&gpu, product(4096, PRECISION_SPLIT), "shared memory");
    gpu.code_architecture = 75;
    assert_ignored(&gpu, product(4096, PRECISION_SPLIT), "built");

    gpu = card_named("RTX 5090");
    gpu.code_architecture = 90; /* from PTX, which lacks Hopper's own instructions */
    assert_int_equal(split_shared_memory(&gpu), 96 * 1024);
}

static void test_float32_goes_through_float64_only_where_that_is_faster(void **state) {
    (void)state;
    const struct matmul large = product(4096, PRECISION_FULL);
    EACH_CARD (card) {
        const struct gpu_attributes gpu = attributes_of(card);
        assert_int_equal(choose_matmul(&gpu, &large), card->large_float32);
        assert_null(why_precision_is_ignored(&gpu, &large));
    }
}

static void test_a_small_result_is_made_of_slabs_where_they_fit(void **state) {
    (void)state;
    struct matmul small = product(128, PRECISION_FULL);
    small.a.leading = small.b.leading = 128;
    EACH_CARD (card) {
        const struct gpu_attributes gpu = attributes_of(card);
        const bool fits = gpu.block_shared_memory >= SLAB_SHARED_MEMORY;
        assert_int_equal(choose_matmul(&gpu, &small), fits ? MATMUL_SLABS : MATMUL_CUBLAS);
    }
    const struct gpu_attributes gpu = card_named("H200");
    small.a.leading = 129;
    assert_int_equal(choose_matmul(&gpu, &small), MATMUL_CUBLAS);
}

static void test_narrow_floats_are_compared_without_float64(void **state) {
    (void)state;
    static const enum dtype dtypes[] = {DTYPE_FLOAT16, DTYPE_BFLOAT16, DTYPE_FLOAT32};
    static const enum reduction reductions[] = {REDUCE_MIN, REDUCE_MAX, REDUCE_ARGMIN,
                                                REDUCE_ARGMAX, REDUCE_NORM_INF};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        for (size_t j = 0; j < COUNT_OF(reductions); j++) {
            const struct reduce reduce = {
                .reduction = reductions[j], .dtype = dtypes[i], .result_dtype = dtypes[i]};
            const struct method method = method_of_reduce(&reduce);
            assert_non_null(strstr(accumulator_name(method.accumulator), "single_"));
            assert_int_equal(method.spec.encoding, ENCODING_UNSIGNED); /* so none is widened */
        }
}

static void test_the_code_that_each_gpu_runs(void **state) {
    (void)state;
    static const int usual[] = {75, 80, 90}, ends[] = {120, 75};
    static const int expected[][3] = {
        /* the GPU, then its code from each build */
        {70, 0, 0},  {75, 75, 75}, {80, 80, 0},    {89, 80, 0},
        {90, 90, 0}, {100, 90, 0}, {120, 90, 120}, {121, 90, 120},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(choose_code_architecture(expected[i][0], usual, 3), expected[i][1]);
        assert_int_equal(choose_code_architecture(expected[i][0], ends, 2), expected[i][2]);
    }
}

static void test_one_named_slice_is_used_whatever_the_number(void **state) {
    (void)state;
    assert_int_equal(choose_ordinal(3, "MIG-c7384736-a75d-5afc-978f-d2f1294409fd"), 0);
    assert_int_equal(choose_ordinal(3, "GPU-8932f937"), 0);
    assert_int_equal(choose_ordinal(1, "GPU-8932f937,GPU-1f03a2c4"), 1);
    assert_int_equal(choose_ordinal(1, "2"), 1);
    assert_int_equal(choose_ordinal(1, NULL), 1);
}

static void test_cublas_gets_a_large_workspace_only_from_hopper_on(void **state) {
    (void)state;
    const struct gpu_attributes small = card_named("GTX 1650"), large = card_named("H100");
    assert_int_equal(cublas_workspace_size(&small), 4 * MIB);
    assert_int_equal(cublas_workspace_size(&large), 32 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rates_are_near_the_published_peaks),
        cmocka_unit_test(test_zeros_from_the_driver_give_usable_estimates),
        cmocka_unit_test(test_no_estimate_beats_the_float64_argmax),
        cmocka_unit_test(test_the_worst_case_covers_slow_values_and_layouts),
        cmocka_unit_test(test_split_fits_each_card_or_says_why_not),
        cmocka_unit_test(test_split_follows_the_code_that_the_card_runs),
        cmocka_unit_test(test_float32_goes_through_float64_only_where_that_is_faster),
        cmocka_unit_test(test_a_small_result_is_made_of_slabs_where_they_fit),
        cmocka_unit_test(test_narrow_floats_are_compared_without_float64),
        cmocka_unit_test(test_the_code_that_each_gpu_runs),
        cmocka_unit_test(test_one_named_slice_is_used_whatever_the_number),
        cmocka_unit_test(test_cublas_gets_a_large_workspace_only_from_hopper_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
