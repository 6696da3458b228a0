/* The pretend compiler's source is a description of the work, and its code is that same text. The
 * backend goes on running the work in its own way. */
#include "tests/faults/compiler.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ops/jit/kernel_cache.h"
#include "tests/faults/control.h"

enum {
    PACKET_BYTES = 16 /* a GPU's kernels are specialised for alignment up to this */
};

static const struct compiler *real;
static struct compiler controlled;

static void describe_steps(FILE *source, const struct map *map) {
    for (const struct map_step *step = map->steps; step < map->steps + map->step_count; step++) {
        fprintf(source, "%s of %s:", function_lookup(step->function)->name,
                dtype_name(step->operand_dtype));
        for (int i = 0; i < step->argument_count; i++)
            fprintf(source, " %d.%d", step->arguments[i].source, step->arguments[i].index);
        fputs("\n", source);
    }
}

static char *describe(void *state, const struct work *work, const struct buffers *buffers,
                      struct error *error) {
    (void)state, (void)error;
    char *text;
    size_t size;
    FILE *source = open_memstream(&text, &size);
    if (!source)
        abort();
    const struct map *map = work_map(work);
    fprintf(source, "work of kind %d\n", work->kind);
    if (map)
        describe_steps(source, map);
    for (int i = 0; i < (map ? map->input_count : buffers->input_count); i++)
        fprintf(source, "input at %d\n", (int)((uintptr_t)buffers->inputs[i] % PACKET_BYTES));
    if (fclose(source) != 0)
        abort();
    return text;
}

static char *copy_text(const char *text, struct error *error) {
    char *copy = strdup(text);
    if (!copy)
        error_set(error, ERROR_BUSY, "out of memory for a pretend kernel");
    return copy;
}

static bool pretend_to_compile(void *state, const char *source, const atomic_bool *stop,
                               struct object_code *code, struct error *error) {
    (void)state, (void)stop;
    *code = (struct object_code){copy_text(source, error), strlen(source) + 1};
    return code->data != NULL;
}

static bool begin_loading(void *state, struct error *error) {
    (void)state, (void)error;
    return true;
}

static void end_loading(void *state) {
    (void)state;
}

static void *load(void *state, struct object_code code, struct error *error) {
    (void)state;
    return copy_text(code.data, error);
}

static void unload(void *state, void *handle) {
    (void)state;
    free(handle);
}

static const struct compiler pretend = {.identity = "pretend",
                                        .write_source = describe,
                                        .compile = pretend_to_compile,
                                        .begin_loading = begin_loading,
                                        .end_loading = end_loading,
                                        .load = load,
                                        .unload = unload};

static void exit_at_once(int number) {
    _exit(number);
}

/* A held compile goes on when the daemon stops, so a test can stop it with one in flight. */
static bool compile(void *state, const char *source, const atomic_bool *stop,
                    struct object_code *code, struct error *error) {
    if (real == &pretend)
        signal(SIGTERM, exit_at_once); /* as NVRTC does */
    wait_at_gate_until(&control->hold_compiler, stop);
    if (control->compiler_is_broken)
        return fail(error, ERROR_INTERNAL, "a kernel did not compile (injected)");
    return real->compile(state, source, stop, code, error);
}

void control_compiler(struct backend *backend) {
    real = backend->compiler ? backend->compiler : getenv("TEST_COMPILER") ? &pretend : NULL;
    if (!real)
        return;
    controlled = *real;
    controlled.compile = compile;
    backend->compiler = &controlled;
}

bool check_kernel(const struct work *work, const struct buffers *buffers, struct error *error) {
    if (!real || !work_is_compiled_on_use(work))
        return true;
    atomic_fetch_add_explicit(&control->generated_launches, 1, memory_order_relaxed);
    if (real != &pretend)
        return true;
    const char *loaded = buffers->kernel ? kernel_handle(buffers->kernel) : NULL;
    char *needed = describe(NULL, work, buffers, error);
    const bool matches = loaded && strcmp(loaded, needed) == 0;
    free(needed);
    return matches ||
           fail(error, ERROR_INTERNAL, "a launch's kernel is not loaded, or not its own");
}
