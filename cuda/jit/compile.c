#include "cuda/jit/compile.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/common.h"
#include "cuda/jit/embedded.h"

enum {
    MOST_ARCHITECTURES = 256
};

static const char *const fixed_options[] = {
    "--std=c++17", "--fmad=false",        "--device-as-default-execution-space",
#if CUDART_VERSION >= 12040 /* these only make compiling quicker */
    "--minimal",   "--no-source-include",
#endif
};

static bool nvrtc_ok(nvrtcResult status, struct error *error) {
    return status == NVRTC_SUCCESS ||
           fail(error, status == NVRTC_ERROR_OUT_OF_MEMORY ? ERROR_BUSY : ERROR_INTERNAL,
                "NVRTC failed: %s", nvrtcGetErrorString(status));
}

/* The newest architecture that NVRTC knows and the GPU can run. */
static bool choose_architecture(int architecture, int *target, struct error *error) {
    int known[MOST_ARCHITECTURES], count;
    if (!nvrtc_ok(nvrtcGetNumSupportedArchs(&count), error))
        return false;
    if (count > MOST_ARCHITECTURES)
        return fail(error, ERROR_INTERNAL, "NVRTC lists %d architectures", count);
    if (!nvrtc_ok(nvrtcGetSupportedArchs(known), error))
        return false;
    *target = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture)
            *target = MAX(*target, known[i]);
    return *target != 0 || fail(error, ERROR_INTERNAL, "sm_%d is too old for NVRTC", architecture);
}

static uint64_t hash_texts(uint64_t hash, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), hash);
    return hash;
}

bool nvrtc_choose_target(struct nvrtc_target *target, int architecture, struct error *error) {
    int chosen, major, minor;
    if (!choose_architecture(architecture, &chosen, error) ||
        !nvrtc_ok(nvrtcVersion(&major, &minor), error))
        return false;
    target->is_native = chosen == architecture;
    snprintf(target->option, sizeof target->option, "-arch=%s_%d",
             target->is_native ? "sm" : "compute", chosen);
    const size_t count = (size_t)embedded_count;
    snprintf(target->identity, sizeof target->identity,
             "NVRTC %d.%d %s, options %016" PRIx64 ", headers %016" PRIx64, major, minor,
             target->option, hash_texts(0, fixed_options, COUNT_OF(fixed_options)),
             hash_texts(hash_texts(0, embedded_names, count), embedded_texts, count));
    return true;
}

/* Puts NVRTC's log in the error, since it says more than the status does. */
static void explain(nvrtcProgram program, struct error *error) {
    size_t size;
    if (nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size <= 1)
        return;
    char *log = malloc(size);
    if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
        error_set(error, error->code, "a generated kernel did not compile: %s", log);
    free(log);
}

static bool take_code(nvrtcProgram program, bool is_native, struct object_code *code,
                      struct error *error) {
    size_t size;
    if (!nvrtc_ok((is_native ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size), error))
        return false;
    char *data = malloc(size);
    if (!data)
        return fail(error, ERROR_BUSY, "out of memory for a generated kernel");
    if (!nvrtc_ok((is_native ? nvrtcGetCUBIN : nvrtcGetPTX)(program, data), error)) {
        free(data);
        return false;
    }
    *code = (struct object_code){data, size};
    return true;
}

#if CUDART_VERSION >= 13000
static int should_stop(void *stop, void *reserved) {
    (void)reserved;
    return *(const atomic_bool *)stop;
}

static bool stop_when(nvrtcProgram program, const atomic_bool *stop, struct error *error) {
    return !stop || nvrtc_ok(nvrtcSetFlowCallback(program, should_stop, (void *)stop), error);
}
#else
/* Not every NVRTC 12 can be stopped, and one binary may meet any of them. */
static bool stop_when(nvrtcProgram program, const atomic_bool *stop, struct error *error) {
    (void)program, (void)stop, (void)error;
    return true;
}
#endif

static bool run(nvrtcProgram program, const struct nvrtc_target *target, struct error *error) {
    const char *options[1 + COUNT_OF(fixed_options)] = {target->option};
    memcpy(options + 1, fixed_options, sizeof fixed_options);
    if (nvrtc_ok(nvrtcCompileProgram(program, COUNT_OF(options), options), error))
        return true;
    explain(program, error);
    return false;
}

bool nvrtc_compile(const struct nvrtc_target *target, const char *source, const atomic_bool *stop,
                   struct object_code *code, struct error *error) {
    nvrtcProgram program;
    if (!nvrtc_ok(nvrtcCreateProgram(&program, source, "fused.cu", embedded_count, embedded_texts,
                                     embedded_names),
                  error))
        return false;
    const bool ok = stop_when(program, stop, error) && run(program, target, error) &&
                    take_code(program, target->is_native, code, error);
    (void)nvrtcDestroyProgram(&program); /* fails only if there is no program */
    return ok;
}
