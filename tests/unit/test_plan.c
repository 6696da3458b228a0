/* What plans look like: which kernels run, what is copied, and when memory is freed. Results are
 * checked against NumPy by the black-box tests. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/common.h"
#include "ops/language/library.h"
#include "ops/plan/faults.h"
#include "ops/plan/fusion/fuse.h"
#include "ops/plan/plan.h"
#include "ops/registry/registry.h"

enum {
    SORT_WORKSPACE = 1000,
    LARGE = FUSION_MIN_ELEMENTS,
    SIDE = 1024
};

/* Planning reads no data, so these have none. */
static struct {
    const char *name;
    struct array array;
} stored[] = {
    {"m", {DTYPE_FLOAT32, .shape = {2, {6, 8}}}},
    {"batch", {DTYPE_FLOAT32, .shape = {3, {5, 4, 6}}}},
    {"v", {DTYPE_FLOAT32, .shape = {1, {1024}}}},
    {"x", {DTYPE_FLOAT32, .shape = {1, {LARGE}}}},
    {"y", {DTYPE_FLOAT32, .shape = {1, {LARGE}}}},
    {"bytes", {DTYPE_UINT8, .shape = {1, {LARGE}}}},
    {"grid", {DTYPE_FLOAT32, .shape = {2, {SIDE, SIDE}}}},
    {"docs", {DTYPE_FLOAT32, .shape = {2, {1 << 20, SIDE}}}},
    {"codes", {DTYPE_INT8, .shape = {2, {1 << 26, SIDE}}}},
    {"counts", {DTYPE_INT32, .shape = {2, {1 << 16, 1 << 16}}}},
    {"rates", {DTYPE_FLOAT32, .shape = {2, {1 << 16, 1 << 16}}}},
    {"queries", {DTYPE_FLOAT64, .shape = {2, {SIDE, 8}}}},
};

static void *find(struct catalog *self, const char *name, struct array *array,
                  struct error *error) {
    (void)self;
    for (size_t index = 0; index < COUNT_OF(stored); index++) {
        if (strcmp(name, stored[index].name) == 0) {
            *array = stored[index].array;
            return &stored[index];
        }
    }
    error_set(error, ERROR_UNKNOWN_ARRAY, "no such array");
    return NULL;
}

static size_t workspace_size(const struct backend *backend, const struct work *work) {
    (void)backend;
    return work->kind == WORK_SORT ? SORT_WORKSPACE : 0;
}

static const struct backend backend = {
    .calls = &(struct backend_calls){.workspace_size = workspace_size},
    .rates = {1e-6, 1e9, 1e9, 1e8, {[DTYPE_FLOAT32] = 1e9, [DTYPE_FLOAT64] = 1e9}, 1e8, 1, 0}};

static size_t allowed_blocks = SIZE_MAX, bytes_taken;

static void *allocate(struct allocator *self, size_t size, struct error *error) {
    (void)self;
    if (allowed_blocks-- == 0) {
        error_set(error, ERROR_BUSY, "out of memory");
        return NULL;
    }
    bytes_taken += size;
    return heap_allocator.allocate(&heap_allocator, size, error);
}

static void release(struct allocator *self, void *memory, size_t size) {
    (void)self;
    heap_allocator.release(&heap_allocator, memory, size);
}

static struct arena arena = {.allocator = &(struct allocator){allocate, release}};
static struct error error;
static struct plan plan;
static struct planner planner = {.backend = &backend};

/* Fields are names and texts in turn, then NULL; a text that starts with [ is JSON. */
static bool try_plan(const struct op *op, size_t padding, const char *const *fields) {
    static struct notes notes; /* a later stage still needs these */
    static const struct context context = {.arena = &arena, .notes = &notes, .error = &error};
    static struct request request;
    static struct catalog catalog = {.find = find};
    notes = (struct notes){0};
    request = (struct request){0};
    plan_release(&plan);
    arena_clear(&arena);
    bytes_taken = 0;
    for (; padding > 0; padding--)
        if (!arena_bytes(&arena, 1, &error))
            return false;
    for (; *fields; fields += 2) {
        struct field *field = request_add_field(
            &request, span_of(fields[0]), *fields[1] == '[' ? FIELD_JSON : FIELD_TEXT, &context);
        if (!field)
            return false;
        field->text = span_of(fields[1]);
    }
    const struct job_services services = {&planner, .catalog = &catalog};
    bool planned = plan_request(&plan, op, &request, &services, &context);
    while (planned && (plan.state == PLAN_PAUSED || plan.is_rehearsal))
        planned = plan_continue(&plan);
    return planned;
}

/* Plans, and returns a letter for each node: the first of its kind, but X for matmul, C for scan,
 * P for splice, U for scatter, B for a binary search and N for generate. If planning fails, returns
 * the message. */
static const char *kernels(const struct op *op, const char *const *fields) {
    static const char letter_of[] = {
        [WORK_MAP] = 'M',     [WORK_REDUCE] = 'R', [WORK_SCAN] = 'C',   [WORK_SORT] = 'S',
        [WORK_MATMUL] = 'X',  [WORK_GATHER] = 'G', [WORK_SPLICE] = 'P', [WORK_GENERATE] = 'N',
        [WORK_SCATTER] = 'U', [WORK_SEARCH] = 'B'};
    static char letters[256];
    if (!try_plan(op, 0, fields))
        return error.message;
    assert_true(plan.program->launch_count < (int)sizeof letters);
    for (int index = 0; index < plan.program->launch_count; index++)
        letters[index] = letter_of[plan.program->launches[index].work.kind];
    letters[plan.program->launch_count] = '\0';
    return letters;
}

#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ASSERT_OP(letters, name, ...)                                                              \
    assert_string_equal(kernels(op_find(name, &error), FIELDS(__VA_ARGS__)), letters)
#define ASSERT_EVAL(letters, ...) ASSERT_OP(letters, "eval", "expr", __VA_ARGS__)

static const struct map *map_at(int node) {
    const struct work *work = &plan.program->launches[node].work;
    return work->kind == WORK_MAP ? work->map : work->reduce.source;
}

static void small_add_is_one_step_in_little_memory(void **state) {
    (void)state;
    ASSERT_OP("M", "add", "a", "[[1,2,3],[4,5,6]]", "b", "[[1,2,3],[4,5,6]]");
    assert_int_equal(map_at(0)->step_count, 1);
    assert_int_equal(map_at(0)->shape.rank, 1);
    assert_int_equal(map_at(0)->inputs[1].strides[0], 1);
    assert_int_equal(plan.program->device_size, 3 * BUFFER_ALIGNMENT);
    assert_in_range(bytes_taken, 1, 17 * KIB);
}

static void numbers_are_constants_and_casts_are_nodes(void **state) {
    (void)state;
    ASSERT_OP("MM", "multiply", "a", "bytes", "b", "0.5");
    assert_int_equal(map_at(0)->steps[0].function, FUNCTION_CAST);
    assert_int_equal(map_at(1)->input_count, 1);
    assert_true(plan.bindings.numbers[0].float64 == 0.5);
    ASSERT_EVAL("M", "v**2");
    assert_int_equal(map_at(0)->steps[0].function, FUNCTION_SQUARE);
}

static void views_go_into_matmul_uncopied(void **state) {
    (void)state;
    const struct matmul *matmul;
    ASSERT_EVAL("X", "m.T @ m");
    matmul = &plan.program->launches[0].work.matmul;
    assert_true(matmul->a.transposed && !matmul->b.transposed);
    assert_int_equal(plan.program->places[0].slot, plan.program->places[1].slot);

    ASSERT_EVAL("X", "m[1::2, 2:] @ m[:, 3]");
    matmul = &plan.program->launches[0].work.matmul;
    assert_int_equal(matmul->a.leading, 16);
    assert_int_equal(plan.program->places[0].offset, 10 * sizeof(float));
    ASSERT_EVAL("MX", "m[::-1] @ m.T");
}

static void a_shared_matrix_folds_the_batch(void **state) {
    (void)state;
    ASSERT_OP("X", "matmul", "a", "batch", "b", "m");
    assert_int_equal(plan.program->launches[0].work.matmul.batch, 1);
    assert_int_equal(plan.program->launches[0].work.matmul.m, 20);
    assert_true(plan.matmul_flops == 2 * 20 * 6 * 8);
    ASSERT_EVAL("X", "batch[:, :3] @ m");
    assert_int_equal(plan.program->launches[0].work.matmul.batch, 5);
    assert_int_equal(plan.program->launches[0].work.matmul.b.batch_stride, 0);
}

static void a_mixed_matrix_and_vector_are_one_kernel(void **state) {
    (void)state;
    ASSERT_EVAL("R", "docs @ queries[:, 0]");
    assert_int_equal(plan.program->device_size, (1 << 20) * sizeof(double));
    ASSERT_EVAL("R", "queries[:, 0] @ docs.T");
    assert_int_equal(plan.program->launches[0].work.reduce.extent.inner, 1);
    ASSERT_OP("R", "matmul", "a", "codes", "b", "v");
    assert_true(plan.matmul_flops == 2.0 * (1 << 26) * SIDE);
}

/* The device memory that a plan needs beside its stored operands and its result. */
static size_t workspace_of(const char *expr) {
    assert_true(try_plan(op_find("eval", &error), 0, FIELDS("expr", expr)));
    return plan.program->device_size - array_bytes(&plan.outputs->array);
}

static void a_mixed_product_converts_a_block_at_a_time(void **state) {
    (void)state;
    assert_int_equal(workspace_of("docs @ queries"), 64 * MIB);
    assert_true(plan.program->launch_count == 2 * 128);
    assert_in_range(workspace_of("queries.T @ docs.T"), 1, 65 * MIB);
    assert_in_range(workspace_of("docs.T @ codes[:2**20, :8]"), 1, 65 * MIB);
    assert_in_range(workspace_of("reshape(docs, shape=(64, -1, 1024)) @ queries"), 1, 64 * MIB);
    /* Whole copies would take 512 GiB and 64 GiB. */
    assert_in_range(workspace_of("codes @ queries"), 1, 5 * GIB / 4);
    assert_in_range(workspace_of("counts @ rates"), 1, 5 * GIB);
    assert_in_range(bytes_taken, 1, 8 * MIB);
}

static void blocks_do_not_use_up_a_jobs_steps(void **state) {
    (void)state;
    char expr[8192], *end = stpcpy(expr, "q = queries");
    for (int round = 0; round < 200; round++)
        end = stpcpy(end, "; q = docs.T @ (docs @ q)");
    stpcpy(end, "; q");
    assert_in_range(workspace_of(expr), 1, 3 * GIB / 2);
    assert_in_range(bytes_taken, 1, 56 * MIB);
}

static void only_what_is_not_dense_is_copied(void **state) {
    (void)state;
    ASSERT_OP("", "reshape", "a", "m", "shape", "4,-1");
    ASSERT_EVAL("", "m.T.T[2:4]");
    ASSERT_EVAL("R", "sum(reshape(m, shape=(2, 1, 3, 8)), axis=(0, 2))");
    ASSERT_EVAL("MR", "sum(batch, axis=(0, 2))");
    ASSERT_EVAL("M", "reshape(m.T, shape=-1)");
    ASSERT_OP("MSM", "sort", "a", "m", "axis", "0");
    ASSERT_OP("SG", "sort_by_key", "a", "m", "b", "m");
    ASSERT_OP("M", "copy", "a", "m");
    assert_string_equal(kernels(op_get, FIELDS("a", "m")), "");
    assert_string_equal(kernels(op_put, FIELDS("a", "[1,2]", "store", "new")), "");
}

static void a_stored_output_has_a_slot_of_its_own(void **state) {
    (void)state;
    ASSERT_EVAL("M", "m", "store", "new");
    ASSERT_EVAL("CM", "cumsum(v)[:5]", "store", "new");
    ASSERT_EVAL("CM", "p = cumsum(v); q = p; p, q", "store", "p,q");
    assert_int_not_equal(plan.program->output_places[0].slot, plan.program->output_places[1].slot);
    ASSERT_EVAL("C", "p = cumsum(v); q = p; p, q", "store", "q");
}

static void what_is_never_used_computes_nothing(void **state) {
    (void)state;
    ASSERT_EVAL("M", "unused = sort(grid @ grid); v + unused.shape[0]");
    assert_int_equal(plan.program->slot_count, 3); /* v, the result and an empty workspace */
    ASSERT_EVAL("", "exp(v)[:0] * 2");
    ASSERT_EVAL("S", "values, indices = topk(v, k=3); indices");
    assert_false(plan.program->launches[0].work.sort.values);
    assert_int_equal(plan.program->places[1].slot, NO_SLOT);
}

static size_t workspace_slot_size(void) {
    return plan.program->slots[plan.program->slot_count - 1].size;
}

static void values_that_are_not_in_use_together_share_memory(void **state) {
    (void)state;
    const size_t vector = 1024 * sizeof(float);
    ASSERT_EVAL("MMMMM", "exp(cos(sin(exp(-v))))");
    assert_int_equal(workspace_slot_size(), 2 * vector);
    ASSERT_EVAL("MMMM", "p = -v; exp(p * p) + p");
    assert_int_equal(workspace_slot_size(), 3 * vector);
    ASSERT_EVAL("MS", "sort(-v)");
    assert_int_equal(workspace_slot_size(), vector + SORT_WORKSPACE);
    ASSERT_EVAL("PPP", "concatenate((v, v, v))");
    assert_int_equal(plan.program->device_size, 3 * vector);
}

static void a_large_output_lends_its_memory_until_it_is_written(void **state) {
    (void)state;
    ASSERT_EVAL("CCCC", "cumsum(cumsum(cumsum(cumsum(x))))");
    assert_int_equal(plan.program->device_size, 2 * sizeof(float) * LARGE);
    ASSERT_EVAL("CCCCC", "cumsum(cumsum(cumsum(cumsum(cumsum(x)))))");
    assert_int_equal(plan.program->device_size, 2 * sizeof(float) * LARGE);
}

static void an_array_that_is_not_read_again_is_updated_in_place(void **state) {
    (void)state;
    ASSERT_EVAL("CPP", "p = cumsum(x); p[:1024] = v; p[-1024:] = v; p");
    assert_int_equal(plan.program->device_size, sizeof(float) * LARGE);
    ASSERT_EVAL("SP", "p, q = topk(x, k=2048); p[:1024] = v; p, q");
    ASSERT_EVAL("SMP", "p, q = topk(x, k=2048); q[0] = 1; p, q");
    ASSERT_EVAL("NCU", "i = arange(stop=1024); p = cumsum(x); _scatter(p, i, v)");
}

static void an_array_that_is_still_needed_is_copied(void **state) {
    (void)state;
    ASSERT_EVAL("MP", "x[:1024] = v; x");
    ASSERT_EVAL("MMP", "a[0] = 1; a", "a", "[1,2]");
    ASSERT_EVAL("CMP", "p = cumsum(x); q = np.copy(p); p[:1024] = v; p, q");
    ASSERT_EVAL("CM", "p = cumsum(x); q = np.copy(p); p[:1024] = v; p + q");
    ASSERT_EVAL("CPMP", "p = cumsum(x); p[:1024] = v; q = np.copy(p); p[-1024:] = v; p, q");
    ASSERT_EVAL("NCMU", "i = arange(stop=1024); p = cumsum(v); _scatter(p, i, p)");
}

static void a_step_is_not_fused_past_an_update_of_its_input(void **state) {
    (void)state;
    ASSERT_EVAL("CMPM", "p = cumsum(x); q = -p; p[:1024] = v; p + q");
    ASSERT_EVAL("CPMPM", "p = cumsum(x); p[:1024] = v; q = -p; p[-1024:] = v; p + q");
    ASSERT_EVAL("CPM", "p = cumsum(x); q = -y; p[:1024] = v; p + q");
}

/* Goes on as if the stage in hand had run. What it fetches is true. */
static void plan_next_stage(void) {
    for (int index = 0; index < plan.output_count; index++)
        if (plan.outputs[index].array.data)
            *(bool *)plan.outputs[index].array.data = true;
    assert_true(plan_continue(&plan));
    assert_int_equal(plan.state, PLAN_STAGE);
}

static void a_carried_array_is_updated_in_place_unless_the_stage_repeats(void **state) {
    (void)state;
    const char *expr = "p = cumsum(x)\nwhile p[0] > 0: p[:1024] = v\np";
    ASSERT_EVAL("CMM", expr);
    for (int stage = 0; stage < 3; stage++) {
        plan_next_stage();
        assert_int_equal(plan.carried_size, sizeof(float) * LARGE);
        assert_int_equal(plan.program->device_size, 2 * BUFFER_ALIGNMENT);
    }
    ASSERT_EVAL("CMM", expr, "repeat", "1");
    plan_next_stage();
    assert_int_equal(plan.program->device_size, sizeof(float) * LARGE + 2 * BUFFER_ALIGNMENT);
}

static void a_loops_temporaries_are_fused_and_not_carried(void **state) {
    (void)state;
    ASSERT_EVAL("RM", "while True:\n d = x - y\n if not sum(d * d) > 0: break\nv");
    plan_next_stage();
    assert_int_equal(plan.carried_size, 0);
}

static void open_cache(size_t limit) {
    planner.cache = program_cache_open(limit, &error);
    assert_non_null(planner.cache);
}

static void close_cache(void) {
    plan_release(&plan);
    program_cache_close(planner.cache);
    planner.cache = NULL;
}

static bool is_cached(const char *expr) {
    const unsigned long long misses = program_cache_misses(planner.cache);
    assert_true(try_plan(op_find("eval", &error), 0, FIELDS("expr", expr)));
    return program_cache_misses(planner.cache) == misses;
}

static void jobs_of_one_form_share_a_program(void **state) {
    (void)state;
    open_cache(MIB);
    assert_false(is_cached("sum(x * 2 - y * 3) + arange(stop=4)"));
    assert_true(is_cached("unused = sort(v); sum(y * 5 - x * 7) + arange(start=1, stop=5)"));
    assert_true(plan.bindings.numbers[0].float32 == 5 && plan.bindings.numbers[1].float32 == 7);
    assert_int_equal(plan.bindings.numbers[2].uint64, 1);
    assert_ptr_equal(plan.bindings.slots[0].stored, find(NULL, "y", &(struct array){0}, &error));
    close_cache();
}

static void jobs_of_other_forms_do_not(void **state) {
    (void)state;
    static const char *const forms[] = {"x + y",
                                        "x + x",
                                        "x - y",
                                        "x + 1",
                                        "1 + x",
                                        "x[1:] + y[1:]",
                                        "x[:-1] + y[:-1]",
                                        "x[::-1] + y",
                                        "var(x)",
                                        "var(x, ddof=1)",
                                        "sort(v)",
                                        "sort(v, descending=True)",
                                        "argsort(v)",
                                        "p = x + y; q = -p; q",
                                        "p = x + y; q = -p; p, q",
                                        "p = x + y; q = -p; q, p"};
    open_cache(MIB);
    for (size_t index = 0; index < COUNT_OF(forms); index++)
        assert_false(is_cached(forms[index]));
    for (size_t index = 0; index < COUNT_OF(forms); index++)
        assert_true(is_cached(forms[index]));
    close_cache();
}

static void the_stages_of_a_loop_share_a_program(void **state) {
    (void)state;
    static const char *const loops[] = {
        "p = -v\nfor i in range(2000): p[1:] += p[:-1] * i\np",
        "p = -v\nwhile sum(p) > 0: p = p * 2 + v\np",
    };
    open_cache(4 * MIB);
    for (size_t index = 0; index < COUNT_OF(loops); index++) {
        assert_true(try_plan(op_find("eval", &error), 0, FIELDS("expr", loops[index])));
        plan_next_stage();
        for (int stage = 0; stage < 5; stage++) {
            const unsigned long long misses = program_cache_misses(planner.cache);
            plan_next_stage();
            assert_int_equal(program_cache_misses(planner.cache), misses);
        }
    }
    close_cache();
}

static void a_full_cache_drops_only_programs_that_are_not_in_use(void **state) {
    (void)state;
    open_cache(32 * KIB);
    assert_false(is_cached("-v"));
    assert_false(is_cached("-x"));
    assert_true(is_cached("-x"));
    struct plan in_use = {.program = plan.program, .program_is_cached = true};
    plan = (struct plan){0};
    for (int length = 1; length < 100; length++) {
        char expr[32];
        snprintf(expr, sizeof expr, "exp(v[:%d])", length);
        assert_false(is_cached(expr));
    }
    assert_true(is_cached("exp(v[:99])"));
    assert_true(is_cached("-x"));
    assert_false(is_cached("-v"));
    plan_release(&in_use);
    close_cache();
}

static void time_follows_the_slower_of_bytes_and_arithmetic(void **state) {
    (void)state;
    ASSERT_EVAL("X", "grid @ grid");
    assert_true(plan.program->seconds == 1e-6 + 2.0 * SIDE * SIDE * SIDE / 1e9);
    ASSERT_EVAL("M", "x + y");
    assert_true(plan.program->seconds == 1e-6 + 12.0 * LARGE / 1e9);
}

static void a_chain_and_its_reduction_are_one_kernel(void **state) {
    (void)state;
    ASSERT_EVAL("RM", "sqrt(sum((x - y)**2))");
    assert_int_equal(map_at(0)->step_count, 2);
    assert_int_equal(plan.program->device_size, 2 * BUFFER_ALIGNMENT);
    ASSERT_EVAL("M", "d = x - bytes; where(d > 0, d * d, x)");
    assert_int_equal(map_at(0)->step_count, 5);
    assert_int_equal(map_at(0)->input_count, 2);
    ASSERT_EVAL("M", "reshape(x * y, shape=(-1, 1024)) + v");
    ASSERT_EVAL("R", "sum(full(shape=2**40, value=1.0))");
}

static void small_arrays_are_not_fused(void **state) {
    (void)state;
    ASSERT_EVAL("MMR", "sum((x[1:] - y[1:])**2)");
    assert_null(map_at(2));
}

static void fusion_computes_nothing_costly_twice(void **state) {
    (void)state;
    ASSERT_EVAL("MRM", "e = exp(x - 1); e / sum(e)");
    assert_null(map_at(1));
    ASSERT_EVAL("MM", "p = x + y; q = p * 2; p, q");
    ASSERT_EVAL("MM", "exp(v) * grid + 1");
    assert_int_equal(map_at(1)->step_count, 2);
    ASSERT_EVAL("MM", "exp(x) * m[:2, :1]");
    ASSERT_EVAL("MM", "e = exp(grid); e + e.T");
}

static void cheap_steps_are_computed_by_each_reader(void **state) {
    (void)state;
    ASSERT_EVAL("M", "exp(grid)[:512].T + 1");
    ASSERT_EVAL("MM", "d = bytes * 2.5; exp(d), log(d)[1:]");
    ASSERT_EVAL("M", "d = grid[:, :-2] + 2 * grid[:, 1:-1] + grid[:, 2:]; d[2:] - d[:-2]");
    ASSERT_EVAL("M", "np.roll(grid, 1, 0) + np.roll(grid, -1, 1) - np.pad(grid, 1)[2:, 2:]");
    ASSERT_EVAL("M", "sin(np.arange(2**18) * 0.5) + x");
    ASSERT_EVAL("MM", "d = queries[:, :1] - queries[:, 1]; exp(d), log(d)");
    ASSERT_EVAL("M", "grid + 3 * np.eye(1024)");
}

static void axes_that_a_reshape_merged_are_split_again(void **state) {
    (void)state;
    ASSERT_EVAL("M", "np.repeat(np.repeat(grid, 2, axis=0), 2, axis=1)");
    assert_int_equal(map_at(0)->shape.rank, 4);
    ASSERT_EVAL("R", "((grid - v).ravel() * grid.ravel()).sum()");
    ASSERT_EVAL("MR", "(grid.T.ravel() * grid.ravel()).sum()");
}

static void only_a_short_table_is_searched_inside_a_map(void **state) {
    (void)state;
    ASSERT_EVAL("M", "x * v[np.searchsorted(v[:100], x + y)]");
    ASSERT_EVAL("BM", "np.searchsorted(y, x) + 1");
}

static void a_step_of_a_stencil_is_one_kernel(void **state) {
    (void)state;
    static const char *const steps[] = {
        "u[1:-1, 1:-1] += u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]",
        "w = u.copy(); u[1:-1] = w[2:] - w[:-2]",
        "u[1:-1] = u[2:] - u[:-2]; u[0] = 1; u[-1] = v; u[:, 0] = 0",
        "w = np.zeros_like(u); w[1:-1] = u[2:] - u[:-2]; u = w",
        "u[1:] += exp(grid[1:])",
    };
    for (size_t index = 0; index < COUNT_OF(steps); index++) {
        char expr[256];
        snprintf(expr, sizeof expr, "u = cumsum(grid, axis=0)\nfor _ in range(3): %s\nu",
                 steps[index]);
        ASSERT_EVAL("CMMM", expr);
    }
    assert_true(map_at(3)->writes_view);
    assert_int_equal(plan.program->device_size, sizeof(float) * SIDE * SIDE);
}

static void a_transposed_operand_is_read_in_tiles(void **state) {
    (void)state;
    ASSERT_EVAL("M", "grid + grid.T");
    assert_true(map_at(0)->is_tiled && map_is_compiled_on_use(map_at(0)));
    ASSERT_EVAL("M", "grid.T");
    assert_false(map_is_compiled_on_use(map_at(0)));
    ASSERT_EVAL("M", "grid[:64, :64] + grid[:64, :64].T");
    assert_false(map_is_compiled_on_use(map_at(0)));
}

static void long_chains_are_cut_at_the_limits_of_a_map(void **state) {
    (void)state;
    ASSERT_EVAL("MM", "for _ in range(100): x = -x\nx");
    assert_int_equal(map_at(1)->step_count, MAP_MAX_STEPS);
    ASSERT_EVAL("MM", "for _ in range(50): x = x + 1\nx");
    assert_int_equal(map_at(1)->constant_count, MAP_MAX_CONSTANTS);
    ASSERT_EVAL("MM", "for i in range(40): grid = grid + v[i]\ngrid");
    assert_int_equal(map_at(1)->input_count, MAP_MAX_INPUTS);
}

static void a_long_sum_keeps_few_large_terms_at_once(void **state) {
    (void)state;
    assert_true(try_plan(
        op_find("eval", &error), 0,
        FIELDS("expr", "t = 0\nfor _ in range(30): t = t + cumsum(docs[:2**14], axis=0)\nt")));
    assert_in_range(plan.program->device_size, 1, 10 * sizeof(float) * SIDE << 14);
}

static void faults_are_explained_by_what_can_cause_them(void **state) {
    (void)state;
    ASSERT_EVAL("MG", "unused = v[i]; m[i]", "i", "[0]");
    explain_fault(plan.causes, FAULT_INDEX, &error);
    assert_string_equal(
        error.message,
        "expr, position 17: i has an index that is out of range for an axis of length 6");
    explain_fault(plan.causes, FAULT_NEGATIVE_POWER, &error);
    assert_int_equal(error.code, ERROR_INTERNAL);
}

static void every_default_is_a_value_of_its_option(void **state) {
    (void)state;
    struct options options = {0};
    const struct context context = {.arena = &arena, .error = &error};
    struct option_set all;
    memset(&all, true, sizeof all);
    assert_true(options_set_defaults(&options, &all, &context));
    assert_true(options.of[OPTION_TOPK_DESCENDING].flag);
}

/* Padding moves the ends of the arena's blocks, so that each small allocation gets to fail. */
static void fail_each_allocation(const char *const *fields) {
    for (size_t padding = 0; padding < 8192 / 16; padding++) {
        bool planned = false;
        for (size_t blocks = 0; !planned; blocks++) {
            allowed_blocks = blocks;
            planned = try_plan(op_find("eval", &error), padding, fields);
            assert_true(planned ? allowed_blocks <= blocks : error.code == ERROR_BUSY);
        }
    }
    allowed_blocks = SIZE_MAX;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const char *expr =
        "p, q = topk(m.T[::-1] @ m[:, i], k=1, axis=0); k, w = sort_by_key(p, q < bytes[0]);"
        "r = count(concatenate((x, where(x > 0, -x, 2**3) * y)), value=1, axis=(0,));"
        "s = cumsum(random(shape=v.shape) + arange(stop=1024)); k, w, r, s";
    fail_each_allocation(FIELDS("expr", expr, "i", "[0,1]", "store", "r"));
    expr = "p = concatenate((bytes, sort(i)[::-1])); q = maximum(arange(stop=1), j);"
           "r = norm(docs[:2048] @ queries[:, 0], ord=3);"
           "s = norm(docs[:2048].T @ (queries.T @ docs[:2048].T).T, ord=-1); p, q, r, s";
    fail_each_allocation(
        FIELDS("expr", expr, "i", "[9007199254740993]", "j", "[9223372036854775808]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_add_is_one_step_in_little_memory),
        cmocka_unit_test(numbers_are_constants_and_casts_are_nodes),
        cmocka_unit_test(views_go_into_matmul_uncopied),
        cmocka_unit_test(a_shared_matrix_folds_the_batch),
        cmocka_unit_test(a_mixed_matrix_and_vector_are_one_kernel),
        cmocka_unit_test(a_mixed_product_converts_a_block_at_a_time),
        cmocka_unit_test(blocks_do_not_use_up_a_jobs_steps),
        cmocka_unit_test(only_what_is_not_dense_is_copied),
        cmocka_unit_test(a_stored_output_has_a_slot_of_its_own),
        cmocka_unit_test(what_is_never_used_computes_nothing),
        cmocka_unit_test(values_that_are_not_in_use_together_share_memory),
        cmocka_unit_test(a_large_output_lends_its_memory_until_it_is_written),
        cmocka_unit_test(an_array_that_is_not_read_again_is_updated_in_place),
        cmocka_unit_test(an_array_that_is_still_needed_is_copied),
        cmocka_unit_test(a_step_is_not_fused_past_an_update_of_its_input),
        cmocka_unit_test(a_carried_array_is_updated_in_place_unless_the_stage_repeats),
        cmocka_unit_test(a_loops_temporaries_are_fused_and_not_carried),
        cmocka_unit_test(the_stages_of_a_loop_share_a_program),
        cmocka_unit_test(jobs_of_one_form_share_a_program),
        cmocka_unit_test(jobs_of_other_forms_do_not),
        cmocka_unit_test(a_full_cache_drops_only_programs_that_are_not_in_use),
        cmocka_unit_test(time_follows_the_slower_of_bytes_and_arithmetic),
        cmocka_unit_test(a_chain_and_its_reduction_are_one_kernel),
        cmocka_unit_test(small_arrays_are_not_fused),
        cmocka_unit_test(fusion_computes_nothing_costly_twice),
        cmocka_unit_test(cheap_steps_are_computed_by_each_reader),
        cmocka_unit_test(axes_that_a_reshape_merged_are_split_again),
        cmocka_unit_test(only_a_short_table_is_searched_inside_a_map),
        cmocka_unit_test(a_step_of_a_stencil_is_one_kernel),
        cmocka_unit_test(a_transposed_operand_is_read_in_tiles),
        cmocka_unit_test(long_chains_are_cut_at_the_limits_of_a_map),
        cmocka_unit_test(a_long_sum_keeps_few_large_terms_at_once),
        cmocka_unit_test(faults_are_explained_by_what_can_cause_them),
        cmocka_unit_test(every_default_is_a_value_of_its_option),
        cmocka_unit_test(any_allocation_may_fail),
    };
    if (!library_load(&error))
        return 1;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_clear(&arena);
    return failed;
}
