#include "cuda/jit/compiler.h"

#include <stdlib.h>

#include "cuda/jit/compile.h"
#include "cuda/jit/driver.h"
#include "cuda/jit/load_gate.h"
#include "cuda/jit/source.h"
#include "cuda/stream.h"
#include "ops/jit/kernel_cache.h"

struct gpu_compiler {
    struct compiler base;
    const struct gpu *gpu;
    struct driver driver;
    struct nvrtc_target target;
};

/* What a loaded kernel's handle points to. */
struct module {
    CUmodule handle;
    CUfunction entry;
};

static char *write_source(void *state, const struct work *work, const struct buffers *buffers,
                          struct error *error) {
    const struct gpu_compiler *compiler = state;
    if (work->kind == WORK_COMPOUND)
        return cuda_compound_source(work->compound, buffers, error);
    return cuda_fused_source(compiler->gpu, work, buffers, error);
}

static bool compile(void *state, const char *source, const atomic_bool *stop,
                    struct object_code *code, struct error *error) {
    const struct gpu_compiler *compiler = state;
    return nvrtc_compile(&compiler->target, source, stop, code, error);
}

static bool begin_loading(void *state, struct error *error) {
    const struct gpu_compiler *compiler = state;
    return gpu_enter(compiler->gpu, error) &&
           load_gate_begin_loading(compiler->gpu->load_gate, error);
}

static void end_loading(void *state) {
    const struct gpu_compiler *compiler = state;
    load_gate_end_loading(compiler->gpu->load_gate);
}

/* A failure here is a lost device, which the next wait on any stream reports. */
static void unload(void *state, void *handle) {
    const struct gpu_compiler *compiler = state;
    struct module *module = handle;
    (void)compiler->driver.cuModuleUnload(module->handle);
    free(module);
}

static void *load(void *state, struct object_code code, struct error *error) {
    const struct gpu_compiler *compiler = state;
    const struct driver *driver = &compiler->driver;
    const char *what = "loading a generated kernel";
    struct module *module = malloc(sizeof *module);
    if (!module) {
        error_set(error, ERROR_BUSY, "out of memory for a generated kernel");
        return NULL;
    }
    if (!driver_ok(driver, driver->cuModuleLoadData(&module->handle, code.data), what, error)) {
        free(module);
        return NULL;
    }
    /* Asking for the function loads it now, and not at its first launch. */
    if (driver_ok(driver,
                  driver->cuModuleGetFunction(&module->entry, module->handle, FUSED_KERNEL_NAME),
                  what, error))
        return module;
    unload(state, module);
    return NULL;
}

bool gpu_compiler_open(struct gpu *gpu, struct error *error) {
    struct gpu_compiler *compiler = malloc(sizeof *compiler);
    if (!compiler)
        return fail(error, ERROR_BUSY, "out of memory for the GPU's compiler");
    *compiler = (struct gpu_compiler){.base = {.state = compiler,
                                               .identity = compiler->target.identity,
                                               .write_source = write_source,
                                               .compile = compile,
                                               .begin_loading = begin_loading,
                                               .end_loading = end_loading,
                                               .load = load,
                                               .unload = unload},
                                      .gpu = gpu};
    gpu->compiler = compiler;
    gpu->backend.compiler = &compiler->base;
    return driver_open(&compiler->driver, error) &&
           nvrtc_choose_target(&compiler->target, gpu->attributes.architecture, error);
}

void gpu_compiler_close(struct gpu *gpu) {
    free(gpu->compiler);
}

bool cuda_launch_generated(struct gpu_stream *stream, const struct buffers *buffers,
                           unsigned blocks, unsigned threads, unsigned shared_bytes,
                           void **arguments, struct error *error) {
    const struct driver *driver = &stream->gpu->compiler->driver;
    const struct module *module = buffers->kernel ? kernel_handle(buffers->kernel) : NULL;
    if (!module)
        return fail(error, ERROR_INTERNAL, "a generated kernel was launched before it was loaded");
    return driver_ok(driver,
                     driver->cuLaunchKernel(module->entry, blocks, 1, 1, threads, 1, 1,
                                            shared_bytes, stream->handle, arguments, NULL),
                     "a generated kernel", error);
}
