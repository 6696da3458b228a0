/* Generated kernels compile, which needs no GPU, and their source says nothing of a job's data. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "cuda/jit/compile.h"
#include "cuda/jit/source.h"
#include "cuda/reduce/plan.h"
#include "ops/scalar/complex.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum {
    ARCHITECTURE = 90,
    OLDEST_ARCHITECTURE = 75
};

static const void *const aligned_inputs[MAP_MAX_INPUTS];
static void *const aligned_outputs[1];
static const union element zeros[MAP_MAX_CONSTANTS];
static const struct buffers aligned_buffers = {aligned_inputs, aligned_outputs, .numbers = zeros};

static char *source_of(const struct map *map, const struct reduce *reduce,
                       const struct buffers *buffers) {
    struct error error;
    struct reduce_pass pass;
    struct fusion fusion;
    if (reduce)
        pass = reduce_first_pass(reduce, buffers);
    fusion_prepare(&fusion, map, reduce ? &pass : NULL, buffers);
    char *source = fusion_source(&fusion, &error);
    assert_non_null(source);
    return source;
}

static void *fused_compile(const char *source, int architecture, struct error *error) {
    struct nvrtc_target target;
    struct object_code code;
    assert_true(nvrtc_choose_target(&target, architecture, error));
    return nvrtc_compile(&target, source, NULL, &code, error) ? code.data : NULL;
}

static void assert_compiles_to(const struct map *map, const struct reduce *reduce, int architecture,
                               const char *first_bytes) {
    struct error error;
    char *source = source_of(map, reduce, &aligned_buffers);
    void *code = fused_compile(source, architecture, &error);
    if (!code)
        fail_msg("%s\n%s", error.message, source);
    assert_memory_equal(code, first_bytes, strlen(first_bytes));
    free(code);
    free(source);
}

static void assert_compiles(const struct map *map, const struct reduce *reduce) {
    assert_compiles_to(map, reduce, ARCHITECTURE, "\177ELF");
}

/* A test builds one map at a time, here. */
static struct map_buffer built;
static struct map *const map = &built.map;

static void start_map(struct shape shape) {
    map_copy(&built, &(struct map){.shape = shape, .constant_count = 2});
}

static struct map_argument add_input(struct map_input input) {
    built.inputs[map->input_count] = input;
    return (struct map_argument){FROM_INPUT, map->input_count++};
}

#define ADD_INPUT(dtype, ...) add_input((struct map_input){dtype, .strides = {__VA_ARGS__}})

static struct map_argument add_step(struct map_step step) {
    built.steps[map->step_count] = step;
    return (struct map_argument){FROM_STEP, map->step_count++};
}

static void start_dense_map(enum dtype dtype, int64_t count) {
    start_map((struct shape){1, {count}});
    ADD_INPUT(dtype, 1);
}

/* replace(input, constant, constant), which every type has. */
static void build_replacement(enum dtype dtype, int64_t count) {
    start_dense_map(dtype, count);
    add_step((struct map_step){FUNCTION_REPLACE,
                               dtype,
                               dtype,
                               3,
                               {{FROM_INPUT, 0}, {FROM_CONSTANT, 0}, {FROM_CONSTANT, 1}}});
}

static struct map_argument add_up_inputs(void) {
    const enum dtype dtype = map->inputs[0].dtype;
    struct map_argument sum = {FROM_INPUT, 0};
    for (int i = 1; i < map->input_count; i++)
        sum = add_step((struct map_step){FUNCTION_ADD, dtype, dtype, 2, {sum, {FROM_INPUT, i}}});
    return sum;
}

#define ZERO(type) (*(const type##_stored *)zeros)
#define ZEROS_ONE(type) ZERO(type)
#define ZEROS_TWO(type) ZERO(type), ZERO(type)
#define ZEROS_THREE(type) ZERO(type), ZERO(type), ZERO(type)
#define ZEROS_CONDITION_AND_TWO(type) 0, ZERO(type), ZERO(type)

enum {
    ARITY_ONE = 1,
    ARITY_TWO = 2,
    ARITY_THREE = 3,
    ARITY_CONDITION_AND_TWO = 3
};

static const struct signature {
    enum function function;
    enum dtype dtype;
    int arity;
    size_t result_size;
} signatures[] = {
#define SIGNATURE(TYPE, type, CONSTANT, name, operands)                                            \
    {FUNCTION_##CONSTANT, DTYPE_##TYPE, ARITY_##operands,                                          \
     sizeof scalar_##name##_##type(ZEROS_##operands(type), NULL)},
#define REAL(CONSTANT, name, operands, types, ...) EACH_##types(SIGNATURE, CONSTANT, name, operands)
#define COMPLEX(CONSTANT, name, operands, cost) EACH_COMPLEX(SIGNATURE, CONSTANT, name, operands)
    FUNCTIONS(REAL) COMPLEX_FUNCTIONS(COMPLEX)};

static enum dtype result_dtype_of(const struct signature *signature) {
    const enum dtype dtype = signature->dtype;
    if (signature->result_size == dtype_size(dtype))
        return dtype;
    if (signature->result_size == 1)
        return DTYPE_BOOL;
    return dtype_is_complex(dtype) ? dtype_of_part(dtype) : dtype_to_complex(dtype);
}

/* Each step takes the one before it, so that the compiler can drop none. */
static void test_every_function_of_every_type_compiles(void **state) {
    (void)state;
    for (enum dtype dtype = DTYPE_BOOL; dtype < DTYPE_END; dtype++) {
        start_dense_map(dtype, 1000);
        /* A wide input shortens the packets, and with them the time that this takes. */
        ADD_INPUT(DTYPE_INT64, 1);
        struct map_argument value = {FROM_INPUT, 0}, condition = {FROM_CONSTANT, 1};
        for (const struct signature *it = signatures; it < signatures + COUNT_OF(signatures);
             it++) {
            if (it->dtype != dtype)
                continue;
            const enum dtype result = result_dtype_of(it);
            const struct map_argument first = it->function == FUNCTION_WHERE ? condition : value;
            value = add_step((struct map_step){
                it->function, dtype, result, it->arity, {first, value, {FROM_CONSTANT, 0}}});
            if (result != dtype)
                value = add_step((struct map_step){FUNCTION_CAST, result, dtype, 1, {value}});
            if (map->step_count + 2 > MAP_MAX_STEPS) {
                assert_compiles(map, NULL);
                map->step_count = 0;
                value = (struct map_argument){FROM_INPUT, 0};
            }
        }
        if (map->step_count > 0)
            assert_compiles(map, NULL);
    }
}

static void test_a_function_that_is_compiled_on_use_compiles_alone(void **state) {
    (void)state;
    start_dense_map(DTYPE_FLOAT16, 1000);
    add_step((struct map_step){FUNCTION_TAN, DTYPE_FLOAT16, DTYPE_FLOAT16, 1, {{FROM_INPUT, 0}}});
    assert_true(map_is_compiled_on_use(map));
    assert_compiles_to(map, NULL, OLDEST_ARCHITECTURE, "\177ELF");
    built.steps[0].function = FUNCTION_SIN;
    assert_false(map_is_compiled_on_use(map));
}

static void test_casts_from_and_to_every_type_compile(void **state) {
    (void)state;
    start_dense_map(DTYPE_END - 1, 1000);
    struct map_argument value = {FROM_INPUT, 0};
    for (enum function function = FUNCTION_CAST; function <= FUNCTION_CONVERT; function++)
        for (enum dtype from = DTYPE_END - 1, to = DTYPE_BOOL; to < DTYPE_END; from = to++)
            value = add_step((struct map_step){function, from, to, 1, {value}});
    assert_compiles(map, NULL);
}

static void test_every_layout_compiles(void **state) {
    (void)state;
    start_map((struct shape){3, {5, 4, 6}});
    ADD_INPUT(DTYPE_INT64, 24, 6, 1);
    ADD_INPUT(DTYPE_INT64, 1, 0, 0);
    ADD_INPUT(DTYPE_INT64, -24, -6, -1);
    ADD_INPUT(DTYPE_INT64, 1, 5, 20);
    ADD_INPUT(DTYPE_INT64, 0, 6, INT32_MAX);
    add_input((struct map_input){DTYPE_INT64, {6, 0, 1}, .kind = INPUT_POSITIONS});
    add_up_inputs();
    assert_compiles(map, NULL);
    assert_compiles(
        map, &(struct reduce){REDUCE_MAX, DTYPE_INT64, DTYPE_INT64, {1, 120, 1}, .source = map});
}

static void test_look_ups_compile(void **state) {
    (void)state;
    static const enum dtype dtypes[] = {DTYPE_BOOL, DTYPE_FLOAT16, DTYPE_COMPLEX128};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        start_map((struct shape){2, {1000, 32}});
        const struct map_argument start =
            add_input((struct map_input){dtypes[i], {0, 1}, .kind = INPUT_ADDRESSES});
        const struct map_argument distance = ADD_INPUT(DTYPE_INT64, 1, 0);
        add_step((struct map_step){FUNCTION_LOOK_UP, dtypes[i], dtypes[i], 2, {start, distance}});
        assert_compiles(map, NULL);
    }
}

static void test_searches_compile(void **state) {
    (void)state;
    static const enum dtype dtypes[] = {DTYPE_BOOL, DTYPE_BFLOAT16, DTYPE_FLOAT64};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        start_map((struct shape){1, {1000}});
        const struct map_argument table =
            add_input((struct map_input){dtypes[i], .kind = INPUT_ADDRESSES});
        const struct map_argument length = ADD_INPUT(DTYPE_INT64, 0);
        const struct map_argument value = ADD_INPUT(dtypes[i], 1);
        add_step((struct map_step){
            FUNCTION_SEARCH_RIGHT, dtypes[i], DTYPE_INT64, 3, {table, length, value}});
        assert_compiles(map, NULL);
    }
}

/* Elements of 8 and 16 bytes that are read in packets, once for a packet, or one by one. */
static void test_every_layout_of_complex_numbers_compiles(void **state) {
    (void)state;
    for (enum dtype dtype = DTYPE_COMPLEX64; dtype <= DTYPE_COMPLEX128; dtype++) {
        start_map((struct shape){2, {64, 64}});
        ADD_INPUT(dtype, 64, 1);
        ADD_INPUT(dtype, 1, 0);
        ADD_INPUT(dtype, 1, -64);
        const struct map_argument chosen =
            add_step((struct map_step){FUNCTION_REPLACE,
                                       dtype,
                                       dtype,
                                       3,
                                       {{FROM_INPUT, 0}, {FROM_INPUT, 1}, {FROM_INPUT, 2}}});
        assert_true(map_is_compiled_on_use(map));
        assert_compiles_to(map, NULL, OLDEST_ARCHITECTURE, "\177ELF");
        const enum dtype part = dtype_of_part(dtype);
        add_step((struct map_step){FUNCTION_ABS, dtype, part, 1, {chosen}});
        assert_compiles(map,
                        &(struct reduce){REDUCE_NORM_2, part, part, {1, 4096, 1}, .source = map});
    }
}

static struct traversal traversal(void) {
    return traversal_for_map(map, &aligned_buffers);
}

/* The sum of all the inputs but the first inside a box, and elsewhere the first. */
static void build_stencil(struct shape shape, struct map_box box, int neighbours) {
    start_map(shape);
    built.boxes[map->box_count++] = box;
    const struct map_argument frame = ADD_INPUT(DTYPE_FLOAT32, shape.dims[1], 1);
    for (int i = 0; i < neighbours; i++)
        add_input((struct map_input){DTYPE_FLOAT32, {shape.dims[1], 1}, .is_boxed = true});
    add_step((struct map_step){
        FUNCTION_WHERE, DTYPE_FLOAT32, DTYPE_FLOAT32, 3, {{FROM_BOX, 0}, add_up_inputs(), frame}});
}

static void test_boxes_and_views_compile_in_every_traversal(void **state) {
    (void)state;
    build_stencil((struct shape){2, {512, 512}}, (struct map_box){{1, 4}, {510, 504}}, 2);
    assert_int_equal(traversal().packet_length, 4);
    assert_compiles(map, NULL);
    build_stencil((struct shape){2, {512, 512}}, (struct map_box){{1, 1}, {510, 510}}, 2);
    assert_true(traversal().tile_rows > 0 && traversal().has_interior);
    assert_compiles_to(map, NULL, OLDEST_ARCHITECTURE, "\177ELF");
    assert_compiles(
        map, &(struct reduce){
                 REDUCE_SUM, DTYPE_FLOAT32, DTYPE_FLOAT32, {1, 512 * 512, 1}, .source = map});
    build_stencil((struct shape){2, {512, 50}}, (struct map_box){{1, 1}, {510, 48}}, 2);
    map->writes_view = true;
    map->output_strides[0] = 52, map->output_strides[1] = 1;
    assert_true(traversal().packet_length == 1 && traversal().tile_rows == 0);
    assert_compiles(map, NULL);
}

/* The compiler refuses a kernel that asks for too much shared memory. */
static void test_tiles_of_many_inputs_fit_in_shared_memory(void **state) {
    (void)state;
    const enum dtype dtypes[] = {DTYPE_INT8, DTYPE_FLOAT16, DTYPE_FLOAT32, DTYPE_COMPLEX128};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        const int64_t rows = i % 2 ? 3 : 4096;
        start_map((struct shape){2, {rows, 4096}});
        map->is_tiled = true;
        for (int input = 0; input < 10; input++)
            ADD_INPUT(dtypes[i], 1, rows);
        add_up_inputs();
        assert_int_equal(traversal().inputs[0].access, ACCESS_TILED);
        assert_int_not_equal(traversal().inputs[9].access, ACCESS_TILED);
        assert_compiles(map, NULL);
    }
}

static void test_the_largest_map_of_each_rank_fits_in_the_arguments(void **state) {
    (void)state;
    for (int rank = 1; rank <= MAX_RANK; rank++) {
        start_map((struct shape){rank, {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}});
        const int room = MAP_MAX_STRIDES_AND_BOUNDS / rank;
        while (map->input_count < MIN(MAP_MAX_INPUTS, room))
            ADD_INPUT(DTYPE_INT64, 1);
        map->constant_count = MAP_MAX_CONSTANTS;
        if (rank <= BOX_MAX_RANK)
            map->box_count = MIN(MAP_MAX_BOXES, (room - map->input_count) / 2);
        add_up_inputs();
        struct fusion fusion;
        fusion_prepare(&fusion, map, NULL, &aligned_buffers);
        assert_true(fusion.argument_size + sizeof(struct reduce_pass) <= 4096);
    }
}

static void test_a_complex_constant_is_passed_whole(void **state) {
    (void)state;
    build_replacement(DTYPE_COMPLEX128, 1000);
    const union element numbers[] = {{.complex128 = {1, 2}}, {.complex128 = {3, 4}}};
    struct buffers buffers = aligned_buffers;
    buffers.numbers = numbers;
    struct fusion fusion;
    fusion_prepare(&fusion, map, NULL, &buffers);
    assert_int_equal(fusion.traversal.packet_length, 1);
    assert_non_null(memmem(fusion.arguments, fusion.argument_size, numbers, sizeof numbers));
}

static void test_a_map_with_no_input_compiles(void **state) {
    (void)state;
    build_replacement(DTYPE_INT16, 1000);
    map->input_count = 0;
    built.steps[0].arguments[0] = (struct map_argument){FROM_CONSTANT, 0};
    assert_compiles(map, NULL);
}

static enum dtype result_of(enum reduction reduction, enum dtype dtype) {
    if (reduction == REDUCE_EXTREMES)
        return DTYPE_UINT64;
    if (reduction >= REDUCE_ARGMIN)
        return reduction >= REDUCE_ANY ? DTYPE_BOOL : DTYPE_INT64;
    if (dtype_kind(dtype) == KIND_FLOAT || reduction == REDUCE_MIN || reduction == REDUCE_MAX)
        return dtype;
    return reduction >= REDUCE_MEAN ? DTYPE_FLOAT64 : DTYPE_INT64;
}

/* Each reduction of a float and of an integer, going round the sizes and the kinds of kernel. */
static void test_every_reduction_compiles(void **state) {
    (void)state;
    const enum dtype dtypes[][2] = {
        {DTYPE_FLOAT32, DTYPE_INT8}, {DTYPE_FLOAT16, DTYPE_INT64}, {DTYPE_FLOAT64, DTYPE_BOOL}};
    const struct extent extents[] = {{1, 4096, 1}, {4, 256, 4}, {1024, 4, 1}, {1, 2, 2048}};
    for (enum reduction reduction = REDUCE_SUM; reduction <= REDUCE_ALL; reduction++) {
        for (int kind = 0; kind < 2; kind++) {
            const enum dtype dtype = reduction == REDUCE_EXTREMES
                                         ? DTYPE_FLOAT32
                                         : dtypes[reduction % COUNT_OF(dtypes)][kind];
            build_replacement(dtype, 4096);
            const struct extent extent = extents[(reduction + kind) % COUNT_OF(extents)];
            assert_compiles(map, &(struct reduce){reduction, dtype, result_of(reduction, dtype),
                                                  extent, .divisor = 1, .source = map});
        }
    }
}

static void test_old_gpus_get_a_cubin_and_unknown_ones_ptx(void **state) {
    (void)state;
    build_replacement(DTYPE_FLOAT16, 1000);
    assert_compiles_to(map, NULL, OLDEST_ARCHITECTURE, "\177ELF");
    assert_compiles_to(map, NULL, 9990, "//");
}

/* An NVRTC that is older than the GPU gives PTX, so this leaves the kind of code open. */
static void test_reductions_compile_for_a_t4_and_for_blackwell(void **state) {
    (void)state;
    build_replacement(DTYPE_FLOAT16, 4096);
    const struct reduce reduce = {REDUCE_ARGMAX, DTYPE_FLOAT16, DTYPE_INT64,
                                  {1, 4096, 1},  .divisor = 1,  .source = map};
    assert_compiles_to(map, &reduce, OLDEST_ARCHITECTURE, "");
    assert_compiles_to(map, &reduce, 120, "");
}

static void test_constants_and_sizes_stay_out_of_the_source(void **state) {
    (void)state;
    struct buffers other_numbers = aligned_buffers;
    other_numbers.numbers = (union element[]){{.float32 = 2.5F}, {.float32 = -1}};
    char *sources[2];
    build_replacement(DTYPE_FLOAT32, 1000);
    sources[0] = source_of(map, NULL, &aligned_buffers);
    build_replacement(DTYPE_FLOAT32, 123456789);
    sources[1] = source_of(map, NULL, &other_numbers);
    assert_string_equal(sources[0], sources[1]);
    free(sources[0]);
    free(sources[1]);
}

static void test_an_unaligned_input_is_not_loaded_in_packets(void **state) {
    (void)state;
    _Alignas(MAP_PACKET_BYTES) const float elements[2] = {0};
    build_replacement(DTYPE_FLOAT32, 1000);
    for (int start = 0; start < 2; start++) {
        struct fusion fusion;
        struct buffers buffers = aligned_buffers;
        buffers.inputs = (const void *[]){&elements[start]};
        fusion_prepare(&fusion, map, NULL, &buffers);
        assert_int_equal(fusion.traversal.packet_length, start ? 1 : 4);
    }
}

static void test_a_failure_to_compile_is_explained(void **state) {
    (void)state;
    struct error error;
    assert_null(fused_compile("int x = undeclared;", ARCHITECTURE, &error));
    assert_int_equal(error.code, ERROR_INTERNAL);
    assert_non_null(strstr(error.message, "undeclared"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_function_of_every_type_compiles),
        cmocka_unit_test(test_a_function_that_is_compiled_on_use_compiles_alone),
        cmocka_unit_test(test_casts_from_and_to_every_type_compile),
        cmocka_unit_test(test_every_layout_compiles),
        cmocka_unit_test(test_look_ups_compile),
        cmocka_unit_test(test_searches_compile),
        cmocka_unit_test(test_every_layout_of_complex_numbers_compiles),
        cmocka_unit_test(test_boxes_and_views_compile_in_every_traversal),
        cmocka_unit_test(test_tiles_of_many_inputs_fit_in_shared_memory),
        cmocka_unit_test(test_the_largest_map_of_each_rank_fits_in_the_arguments),
        cmocka_unit_test(test_a_complex_constant_is_passed_whole),
        cmocka_unit_test(test_a_map_with_no_input_compiles),
        cmocka_unit_test(test_every_reduction_compiles),
        cmocka_unit_test(test_old_gpus_get_a_cubin_and_unknown_ones_ptx),
        cmocka_unit_test(test_reductions_compile_for_a_t4_and_for_blackwell),
        cmocka_unit_test(test_constants_and_sizes_stay_out_of_the_source),
        cmocka_unit_test(test_an_unaligned_input_is_not_loaded_in_packets),
        cmocka_unit_test(test_a_failure_to_compile_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
