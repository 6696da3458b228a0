/* The kernels of compounds compile, which needs no GPU, and one serves many shapes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/compound/layout.h"
#include "cuda/jit/compile.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum {
    OLDEST_ARCHITECTURE = 75
};

struct example {
    struct extent extent;
    enum dtype dtype;
    enum reduction reduction;
    enum dtype result_dtype;
    const char *expected; /* in the source */
};

enum variant {
    REDUCES,
    REDUCES_PIECES, /* of half a row, with a gap after each */
    SCANS,
    DIVIDES /* by a number for each row, in place of multiplying */
};

/* Multiplies an array by a row of weights, stores the products, and reduces or scans them. */
static char *source_of(const struct example *example, enum variant variant) {
    const struct extent extent = example->extent;
    const enum dtype dtype = example->dtype;
    const struct map_input inputs[] = {{.dtype = dtype}, {.dtype = dtype}};
    const struct map_step step = {variant == DIVIDES ? FUNCTION_DIVIDE : FUNCTION_MULTIPLY,
                                  dtype,
                                  dtype,
                                  2,
                                  {{FROM_INPUT, 0}, {FROM_INPUT, 1}}};
    const struct map map = {.input_count = 2, .step_count = 1, .inputs = inputs, .steps = &step};
    const struct compound_part parts[] = {
        {.map = &map, .sources = {{FROM_INPUT, 0}, {FROM_INPUT, 1}}, .output = 0},
        {.reduce = {example->reduction, dtype, example->result_dtype, .extent = extent},
         .is_per_row = variant != SCANS,
         .sources = {{FROM_STEP, 0}},
         .output = 1}};
    const struct compound_operand dense = {
        dtype, {0, 0, extent.inner > 1 ? 1 : extent.length}, .step = extent.inner};
    struct compound compound = {.extent = extent,
                                .rows = {1, 1, extent.outer * extent.inner},
                                .piece_length = extent.length,
                                .input_count = 2,
                                .output_count = 2,
                                .part_count = 2,
                                .inputs = {dense, {dtype, .step = 1}},
                                .outputs = {dense, {example->result_dtype, .strides = {0, 0, 1}}},
                                .parts = parts};
    if (variant == REDUCES_PIECES) {
        compound.piece_length /= 2;
        compound.inputs[0].jump = 16;
    }
    if (variant == SCANS)
        compound.outputs[1] = dense;
    if (variant == DIVIDES)
        compound.inputs[1] = (struct compound_operand){dtype, .strides = {0, 0, 1}};
    static const void *const aligned_inputs[2];
    static void *const aligned_outputs[2];
    struct error error;
    char *source = cuda_compound_source(
        &compound, &(struct buffers){aligned_inputs, .outputs = aligned_outputs}, &error);
    assert_non_null(source);
    return source;
}

static void assert_compiles(const struct example *example, enum variant variant) {
    struct error error;
    struct nvrtc_target target;
    assert_true(nvrtc_choose_target(&target, OLDEST_ARCHITECTURE, &error));
    char *source = source_of(example, variant);
    struct object_code code = {0};
    if (!strstr(source, example->expected))
        fail_msg("there is no %s in\n%s", example->expected, source);
    if (!nvrtc_compile(&target, source, NULL, &code, &error))
        fail_msg("%s\n%s", error.message, source);
    free(code.data);
    free(source);
}

static void test_every_way_of_dividing_rows_compiles(void **state) {
    (void)state;
    static const struct example examples[] = {
        {{1000, 3, 1}, DTYPE_FLOAT64, REDUCE_NORM_2, DTYPE_FLOAT64, "WALK_STAGED"},
        {{1 << 20, 4, 1}, DTYPE_INT8, REDUCE_SUM, DTYPE_INT64, "held_rows<1, 0, 1, 4, 4, 4, 1>"},
        {{1, 7, 1000}, DTYPE_UINT16, REDUCE_MAX, DTYPE_UINT16, "WALK_STRIDED"},
        {{1000, 100, 1}, DTYPE_FLOAT16, REDUCE_STD, DTYPE_FLOAT16, "rows.view"},
        {{1000, 1001, 1}, DTYPE_BFLOAT16, REDUCE_ARGMIN, DTYPE_INT64, "WALK_ADJACENT"},
        {{1000, 4096, 1}, DTYPE_FLOAT32, REDUCE_ANY, DTYPE_BOOL, "held_rows<0, 0, 256,"},
        {{1, 1 << 20, 1}, DTYPE_FLOAT32, REDUCE_VAR, DTYPE_FLOAT32, "streamed_rows<16, 4, 1>"},
        {{1, 5000, 70}, DTYPE_FLOAT64, REDUCE_PROD, DTYPE_FLOAT64, "streamed_rows<8, 1, 1>"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_compiles(&examples[i], REDUCES);
}

static void test_rows_in_pieces_and_scans_compile(void **state) {
    (void)state;
    static const struct example examples[] = {
        {{1000, 1000, 1}, DTYPE_FLOAT32, REDUCE_SUM, DTYPE_FLOAT32, "rows.scan"},
        {{1000, 6, 1}, DTYPE_FLOAT32, REDUCE_PROD, DTYPE_FLOAT32, "WALK_STRIDED_PIECES"},
        {{9, 1 << 20, 1}, DTYPE_FLOAT64, REDUCE_SUM, DTYPE_FLOAT64, "WALK_PACKED_PIECES"},
    };
    assert_compiles(&examples[0], SCANS);
    assert_compiles(&examples[1], REDUCES_PIECES);
    assert_compiles(&examples[2], REDUCES_PIECES);
}

static void test_quick_divisions_compile(void **state) {
    (void)state;
    static const struct example examples[] = {
        {{1000, 100, 1}, DTYPE_FLOAT64, REDUCE_SUM, DTYPE_FLOAT64, "each<1>"},
        {{9, 1 << 20, 1}, DTYPE_FLOAT32, REDUCE_MAX, DTYPE_FLOAT32, "each<1>"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        assert_compiles(&examples[i], DIVIDES);
}

static void test_similar_shapes_share_a_kernel(void **state) {
    (void)state;
    static const struct extent pairs[][2] = {{{100, 700, 1}, {3000, 704, 1}},
                                             {{1, 100000, 64}, {1, 7777, 300}}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct example example = {pairs[i][0], DTYPE_FLOAT32, REDUCE_MEAN, DTYPE_FLOAT32, NULL};
        char *first = source_of(&example, REDUCES);
        example.extent = pairs[i][1];
        char *second = source_of(&example, REDUCES);
        assert_string_equal(first, second);
        free(first);
        free(second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_way_of_dividing_rows_compiles),
        cmocka_unit_test(test_rows_in_pieces_and_scans_compile),
        cmocka_unit_test(test_quick_divisions_compile),
        cmocka_unit_test(test_similar_shapes_share_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
