/* One CUDA stream: its memory, copies and events. Runs on the stream's worker. */
#include "cuda/stream.h"

#include <stdlib.h>

#include "base/common.h"
#include "base/text.h"
#include "cuda/jit/load_gate.h"
#include "cuda/memory.h"

/* Copies are queued in pieces. A GPU never interrupts one, so a long copy would hold up those of
 * every other stream. */
#define COPY_PIECE_SIZE (8 * MIB)

bool gpu_enter(const struct gpu *gpu, struct error *error) {
    static _Thread_local int current = -1;
    if (current != gpu->ordinal && !cuda_ok(cudaSetDevice(gpu->ordinal), "cudaSetDevice", error))
        return false;
    current = gpu->ordinal;
    return true;
}

bool gpu_prepare_to_queue(const struct gpu_stream *stream, struct error *error) {
    if (stream->kind == STREAM_ORDINARY && stream->handle == stream->usual_handle)
        load_gate_give_way(stream->gpu->load_gate);
    return gpu_enter(stream->gpu, error);
}

bool gpu_may_go_on(const struct gpu_stream *stream, const struct buffers *buffers,
                   struct error *error) {
    return interrupt_check(buffers->interrupt, error) && gpu_prepare_to_queue(stream, error);
}

static bool create_handle(cudaStream_t *handle, int priority, struct error *error) {
    return cuda_ok(cudaStreamCreateWithPriority(handle, cudaStreamNonBlocking, priority),
                   "creating a stream", error);
}

/* A CUDA stream's priority cannot change. So an ordinary stream of ours has two CUDA streams, and
 * uses the one of higher priority while it is hurried. */
static bool create_handles(struct gpu_stream *stream, struct error *error) {
    int least, greatest;
    if (!cuda_ok(cudaDeviceGetStreamPriorityRange(&least, &greatest), "reading priorities",
                 error) ||
        !create_handle(&stream->usual_handle, stream->kind == STREAM_URGENT ? greatest : least,
                       error))
        return false;
    stream->handle = stream->usual_handle;
    return stream->kind != STREAM_ORDINARY ||
           create_handle(&stream->hurried_handle, (least + greatest) / 2, error);
}

static bool create_events(struct gpu_stream *stream, struct error *error) {
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (!cuda_ok(cudaEventCreate(&stream->marks[mark]), "creating an event", error))
            return false;
    return cuda_ok(
        cudaEventCreateWithFlags(&stream->finished, cudaEventBlockingSync | cudaEventDisableTiming),
        "creating an event", error);
}

/* cublasSetStream resets the workspace, so it must come first. */
static bool bind_cublas(struct gpu_stream *stream, struct error *error) {
    const size_t workspace_size = cublas_workspace_size(&stream->gpu->attributes);
    return cublas_ok(cublasSetStream(stream->cublas, stream->handle), "cublasSetStream", error) &&
           cublas_ok(cublasSetWorkspace(stream->cublas, stream->cublas_workspace, workspace_size),
                     "cublasSetWorkspace", error);
}

static bool create_cublas(struct gpu_stream *stream, struct error *error) {
    const cublasMath_t math =
        CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    const size_t workspace_size = cublas_workspace_size(&stream->gpu->attributes);
    return cuda_ok(cudaMalloc(&stream->cublas_workspace, workspace_size),
                   "allocating a cuBLAS workspace", error) &&
           cublas_ok(cublasCreate(&stream->cublas), "cublasCreate", error) &&
           bind_cublas(stream, error) &&
           cublas_ok(cublasSetMathMode(stream->cublas, math), "cublasSetMathMode", error);
}

struct stream *gpu_open_stream(struct backend *backend, enum stream_kind kind, size_t staging_size,
                               struct error *error) {
    struct gpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        error_set(error, ERROR_BUSY, "out of memory for a stream");
        return NULL;
    }
    stream->base.backend = backend;
    stream->kind = kind;
    stream->gpu = CONTAINER_OF(backend, struct gpu, backend);
    if (gpu_enter(stream->gpu, error) && create_handles(stream, error) &&
        create_events(stream, error) && (kind == STREAM_COPYING || create_cublas(stream, error)) &&
        cuda_ok(cudaHostAlloc((void **)&stream->base.staging, staging_size, cudaHostAllocMapped),
                "allocating mapped memory", error))
        return &stream->base;
    gpu_close_stream(&stream->base);
    return NULL;
}

/* Only a lost device makes these calls fail, and then the process is ending anyway. */
void gpu_close_stream(struct stream *base) {
    struct gpu_stream *stream = as_gpu_stream(base);
    fft_plans_close(stream->fft_plans);
    solver_close(stream->solver);
    if (stream->cublas)
        (void)cublasDestroy(stream->cublas);
    (void)cudaFree(stream->cublas_workspace);
    (void)cudaFreeHost(base->staging);
    for (int mark = 0; mark < MARK_COUNT; mark++)
        if (stream->marks[mark])
            (void)cudaEventDestroy(stream->marks[mark]);
    if (stream->finished)
        (void)cudaEventDestroy(stream->finished);
    if (stream->usual_handle)
        (void)cudaStreamDestroy(stream->usual_handle);
    if (stream->hurried_handle)
        (void)cudaStreamDestroy(stream->hurried_handle);
    free(stream);
}

bool gpu_hurry(struct stream *base, bool hurried, struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    cudaStream_t wanted = hurried ? stream->hurried_handle : stream->usual_handle;
    if (stream->handle == wanted && !stream->must_rebind_cublas)
        return true;
    stream->handle = wanted;
    stream->must_rebind_cublas = !(gpu_enter(stream->gpu, error) && bind_cublas(stream, error));
    return !stream->must_rebind_cublas;
}

void *gpu_allocate(struct stream *base, size_t size, struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    const struct gpu *gpu = stream->gpu;
    if (!gpu_enter(gpu, error))
        return NULL;
    void *memory = gpu->memory->allocate(gpu->memory, stream->handle, size, error);
    if (!memory && error->code == ERROR_BUSY)
        error_set(error, ERROR_BUSY,
                  "the GPU has no room for %s now: another process may be using its memory",
                  size_text(size).text);
    return memory;
}

/* A failure here is a lost device, which the next wait on any stream reports. */
void gpu_release(struct backend *backend, struct stream *stream, void *memory) {
    const struct gpu *gpu = CONTAINER_OF(backend, struct gpu, backend);
    struct error reported_later;
    if (gpu_enter(gpu, &reported_later))
        gpu->memory->release(gpu->memory, stream ? as_gpu_stream(stream)->handle : NULL, memory);
}

static bool copy(struct stream *base, char *to, const char *from, size_t size,
                 enum cudaMemcpyKind kind, struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    bool ok = gpu_prepare_to_queue(stream, error);
    for (size_t done = 0; ok && done < size; done += COPY_PIECE_SIZE)
        ok = cuda_ok(cudaMemcpyAsync(to + done, from + done, MIN(size - done, COPY_PIECE_SIZE),
                                     kind, stream->handle),
                     "a copy", error);
    return ok;
}

bool gpu_upload(struct stream *stream, void *device, const void *host, size_t size,
                struct error *error) {
    return copy(stream, device, host, size, cudaMemcpyHostToDevice, error);
}

bool gpu_download(struct stream *stream, void *host, const void *device, size_t size,
                  struct error *error) {
    return copy(stream, host, device, size, cudaMemcpyDeviceToHost, error);
}

bool gpu_copy(struct stream *stream, void *to, const void *from, size_t size, struct error *error) {
    return copy(stream, to, from, size, cudaMemcpyDeviceToDevice, error);
}

bool gpu_mark(struct stream *base, enum mark mark, struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    return gpu_enter(stream->gpu, error) &&
           cuda_ok(cudaEventRecord(stream->marks[mark], stream->handle), "timing a job", error);
}

bool gpu_wait(struct stream *base, bool spin, struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    if (!gpu_enter(stream->gpu, error))
        return false;
    if (spin)
        return cuda_ok(cudaStreamSynchronize(stream->handle), "a job", error);
    return cuda_ok(cudaEventRecord(stream->finished, stream->handle), "a job", error) &&
           cuda_ok(cudaEventSynchronize(stream->finished), "a job", error);
}

bool gpu_elapsed(struct stream *base, enum mark from, enum mark to, double *milliseconds,
                 struct error *error) {
    struct gpu_stream *stream = as_gpu_stream(base);
    float elapsed = 0;
    const cudaError_t status =
        cudaEventElapsedTime(&elapsed, stream->marks[from], stream->marks[to]);
    *milliseconds = elapsed;
    return cuda_ok(status, "timing a job", error);
}
