/* The GPU backend: opens a device, and owns what its streams share. */
#include "cuda/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/common.h"
#include "cuda/capture.h"
#include "cuda/jit/compiler.h"
#include "cuda/jit/load_gate.h"
#include "cuda/matmul/choice.h"
#include "cuda/memory.h"
#include "cuda/stream.h"
#include "cuda/work.h"

enum {
    OLDEST_ARCHITECTURE = 75
};

const bool cuda_is_built = true;

static struct gpu *as_gpu(const struct backend *backend) {
    return CONTAINER_OF(backend, struct gpu, backend);
}

static void gpu_close(struct backend *backend) {
    struct gpu *gpu = as_gpu(backend);
    gpu_compiler_close(gpu);
    load_gate_close(gpu->load_gate);
    if (gpu->memory)
        gpu->memory->close(gpu->memory);
    free(gpu);
}

static const char *gpu_why_precision_is_ignored(const struct backend *backend,
                                                const struct matmul *matmul) {
    return why_precision_is_ignored(&as_gpu(backend)->attributes, matmul);
}

static bool gpu_pin(struct backend *backend, void *memory, size_t size, struct error *error) {
    /* Faulting fresh pages in is slow, and better done outside the driver and its locks. */
    madvise(memory, size, MADV_POPULATE_WRITE);
    return gpu_enter(as_gpu(backend), error) &&
           cuda_ok(cudaHostRegister(memory, size, cudaHostRegisterDefault), "pinning", error);
}

static bool gpu_measure_free_memory(struct backend *backend, size_t *size, struct error *error) {
    size_t total;
    return gpu_enter(as_gpu(backend), error) &&
           cuda_ok(cudaMemGetInfo(size, &total), "measuring memory", error);
}

/* The three calls below fail only on a lost device, which the next wait on any stream reports. */

static void gpu_unpin(struct backend *backend, void *memory) {
    struct error reported_later;
    if (gpu_enter(as_gpu(backend), &reported_later))
        cuda_ok(cudaHostUnregister(memory), "unpinning", &reported_later);
}

static size_t gpu_cached_size(struct backend *backend) {
    const struct gpu *gpu = as_gpu(backend);
    struct error reported_later;
    return gpu_enter(gpu, &reported_later) ? gpu->memory->cached_size(gpu->memory) : 0;
}

static void gpu_trim(struct backend *backend) {
    const struct gpu *gpu = as_gpu(backend);
    struct error reported_later;
    if (gpu_enter(gpu, &reported_later))
        gpu->memory->trim(gpu->memory);
}

static const struct backend_calls calls = {
    .close = gpu_close,
    .accepts = gpu_accepts,
    .why_precision_is_ignored = gpu_why_precision_is_ignored,
    .workspace_size = gpu_workspace_size,
    .pin = gpu_pin,
    .unpin = gpu_unpin,
    .measure_free_memory = gpu_measure_free_memory,
    .cached_size = gpu_cached_size,
    .trim = gpu_trim,
    .open_stream = gpu_open_stream,
    .hurry = gpu_hurry,
    .close_stream = gpu_close_stream,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .upload = gpu_upload,
    .download = gpu_download,
    .copy = gpu_copy,
    .launch = gpu_launch_between_captures,
    .mark = gpu_mark,
    .begin_capture = gpu_begin_capture,
    .end_capture = gpu_end_capture,
    .replay = gpu_replay,
    .discard_capture = gpu_discard_capture,
    .wait = gpu_wait,
    .elapsed = gpu_elapsed,
};

static bool select_device(const struct gpu *gpu, struct error *error) {
    int count;
    if (!cuda_ok(cudaGetDeviceCount(&count), "looking for a GPU", error))
        return false;
    if (gpu->ordinal >= count)
        return fail(error, ERROR_INTERNAL, "--gpu is %d, but CUDA sees %d, numbered from 0",
                    gpu->ordinal, count);
    return gpu_enter(gpu, error) &&
           cuda_ok(cudaSetDeviceFlags(cudaDeviceScheduleSpin), "setting flags", error);
}

static bool read_attributes(int ordinal, struct gpu_attributes *gpu, struct error *error) {
    static const int built[] = {CUDA_ARCHITECTURES};
    int major, minor;
    const struct {
        enum cudaDeviceAttr name;
        int *value;
    } wanted[] = {
        {cudaDevAttrComputeCapabilityMajor, &major},
        {cudaDevAttrComputeCapabilityMinor, &minor},
        {cudaDevAttrMultiProcessorCount, &gpu->multiprocessors},
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, &gpu->float64_ratio},
        {cudaDevAttrClockRate, &gpu->kilohertz},
        {cudaDevAttrMemoryClockRate, &gpu->memory_kilohertz},
        {cudaDevAttrGlobalMemoryBusWidth, &gpu->memory_bus_bits},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, &gpu->block_shared_memory},
        {cudaDevAttrIntegrated, &gpu->is_integrated},
        {cudaDevAttrMemoryPoolsSupported, &gpu->has_memory_pools},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!cuda_ok(cudaDeviceGetAttribute(wanted[i].value, wanted[i].name, ordinal),
                     "reading attributes", error))
            return false;
    gpu->architecture = major * 10 + minor;
    gpu->code_architecture = choose_code_architecture(gpu->architecture, built, COUNT_OF(built));
    if (gpu->architecture < OLDEST_ARCHITECTURE)
        return fail(error, ERROR_INTERNAL,
                    "the GPU has compute capability %d.%d, and arrayd needs 7.5 or later", major,
                    minor);
    return gpu->code_architecture ||
           fail(error, ERROR_INTERNAL,
                "this build has no code for the GPU: build it on this machine, or with "
                "-Dgpu_architectures=%d",
                gpu->architecture);
}

static bool describe_device(struct gpu *gpu, struct error *error) {
    struct cudaDeviceProp device;
    if (!cuda_ok(cudaGetDeviceProperties(&device, gpu->ordinal), "reading properties", error) ||
        !read_attributes(gpu->ordinal, &gpu->attributes, error))
        return false;
    snprintf(gpu->backend.device, sizeof gpu->backend.device, "cuda:%d", gpu->ordinal);
    snprintf(gpu->backend.model, sizeof gpu->backend.model, "%s", device.name);
    gpu->backend.memory_kind = gpu->attributes.is_integrated ? MEMORY_UNIFIED : MEMORY_DEDICATED;
    gpu->backend.rates = estimate_rates(&gpu->attributes);
    gpu->backend.runs_compounds = true;
    return true;
}

static bool open_memory(struct gpu *gpu, struct error *error) {
    gpu->memory = gpu->attributes.has_memory_pools ? memory_pool_open(gpu->ordinal, error)
                                                   : memory_cache_open(error);
    return gpu->memory != NULL;
}

struct backend *cuda_backend_open(int ordinal, struct error *error) {
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        error_set(error, ERROR_BUSY, "out of memory for the GPU backend");
        return NULL;
    }
    gpu->backend.calls = &calls;
    gpu->ordinal = choose_ordinal(ordinal, getenv("CUDA_VISIBLE_DEVICES"));
    if (select_device(gpu, error) && describe_device(gpu, error) && open_memory(gpu, error) &&
        (gpu->load_gate = load_gate_open(error)) && gpu_compiler_open(gpu, error))
        return &gpu->backend;
    gpu_close(&gpu->backend);
    return NULL;
}
