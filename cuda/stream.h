/* A CUDA stream's share of struct backend_calls; ops/backend.h says what each call does. */
#pragma once

#include "base/common.h"
#include "cuda/kernels.h"

static inline struct gpu_stream *as_gpu_stream(struct stream *stream) {
    return CONTAINER_OF(stream, struct gpu_stream, base);
}

/* CUDA keeps a current device for each thread, and any thread may call the backend. */
bool gpu_enter(const struct gpu *gpu, struct error *error);

/* Call before queueing work. It enters the device, and holds an ordinary stream back while code
 * is being loaded (cuda/jit/load_gate.h). */
bool gpu_prepare_to_queue(const struct gpu_stream *stream, struct error *error);

/* The same, for a launch that makes many calls, before each. It fails if the job is not wanted. */
bool gpu_may_go_on(const struct gpu_stream *stream, const struct buffers *buffers,
                   struct error *error);

struct stream *gpu_open_stream(struct backend *backend, enum stream_kind kind, size_t staging_size,
                               struct error *error);
void gpu_close_stream(struct stream *base);
bool gpu_hurry(struct stream *base, bool hurried, struct error *error);
void *gpu_allocate(struct stream *base, size_t size, struct error *error);
void gpu_release(struct backend *backend, struct stream *stream, void *memory);
bool gpu_upload(struct stream *stream, void *device, const void *host, size_t size,
                struct error *error);
bool gpu_download(struct stream *stream, void *host, const void *device, size_t size,
                  struct error *error);
bool gpu_copy(struct stream *stream, void *to, const void *from, size_t size, struct error *error);
bool gpu_mark(struct stream *base, enum mark mark, struct error *error);
bool gpu_wait(struct stream *base, bool spin, struct error *error);
bool gpu_elapsed(struct stream *base, enum mark from, enum mark to, double *milliseconds,
                 struct error *error);
