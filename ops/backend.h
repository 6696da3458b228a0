/* What a device must do to run plans. It is thin on purpose: queueing, budgets, broadcasting and
 * axes live above it, where a machine without a GPU tests them.
 *
 * Calls on a backend are thread-safe. A stream belongs to one thread at a time; its calls only
 * queue work, which is done in order and is known to be complete after `wait`. */
#pragma once

#include "ops/fault.h"
#include "ops/work.h"

/* Rough speeds, from which a plan's time is estimated before it runs. */
struct rates {
    double launch_seconds;
    double bytes_per_second;      /* read plus written */
    double elements_per_second;   /* through one step of a map, a reduction or a scan */
    double sorted_per_second;     /* keys */
    double blas_flops[DTYPE_END]; /* the library's matmul, for float types */
    double tiled_flops;           /* our own */
    double float64_slowdown;      /* of a map's steps and our own matmul, on float64; 1 or more */
    double subnormal_seconds;     /* what a subnormal number adds to one operation on floats */
};

enum memory_kind {
    MEMORY_HOST,     /* the CPU backend's */
    MEMORY_UNIFIED,  /* a GPU that shares the machine's RAM, as in a Jetson or a DGX Spark */
    MEMORY_DEDICATED /* a card with memory of its own */
};

struct backend {
    const struct backend_calls *calls;
    char device[16]; /* "cuda:0" or "cpu" */
    char model[256];
    enum memory_kind memory_kind;
    struct rates rates;
    const struct compiler *compiler; /* NULL if it generates no kernels (ops/jit/compiler.h) */
    bool runs_compounds;             /* else the planner makes none */
};

/* The moments of a job that a stream times. */
enum mark {
    MARK_START,
    MARK_UPLOADED,
    MARK_WARMED,
    MARK_COMPUTED,
    MARK_DOWNLOADED,
    MARK_COUNT
};

enum stream_kind {
    STREAM_ORDINARY,
    STREAM_URGENT, /* its kernels start ahead of other streams' waiting blocks */
    STREAM_COPYING /* it launches no kernels */
};

struct stream {
    struct backend *backend;
    char *staging; /* host memory that kernels can read and write at this same address */
};

/* Launches that a stream has captured, with their addresses and numbers, to be queued again by one
 * call. On a GPU it is a CUDA graph. */
struct capture;

struct backend_calls {
    void (*close)(struct backend *backend);

    /* False for work past a limit of the backend's own. NULL if it has none. */
    bool (*accepts)(const struct work *work, struct error *error);

    /* If a product asks for a lower precision and will get the full one, this gives the reason.
     * Otherwise it gives NULL. */
    const char *(*why_precision_is_ignored)(const struct backend *backend,
                                            const struct matmul *matmul);

    /* The temporary memory that a launch needs, in bytes, or SIZE_MAX if that overflows. It depends
     * on the work and the device alone, and is quick. */
    size_t (*workspace_size)(const struct backend *backend, const struct work *work);

    /* Pinned host memory is copied at the bus's full speed. Unpinned memory works too. */
    bool (*pin)(struct backend *backend, void *memory, size_t size, struct error *error);
    void (*unpin)(struct backend *backend, void *memory);

    /* The device memory that no process has taken. Only MEMORY_DEDICATED needs it. */
    bool (*measure_free_memory)(struct backend *backend, size_t *size, struct error *error);

    /* Released memory is cached for the next job, until `trim` gives it back to the system. */
    size_t (*cached_size)(struct backend *backend);
    void (*trim)(struct backend *backend);

    struct stream *(*open_stream)(struct backend *backend, enum stream_kind kind,
                                  size_t staging_size, struct error *error);
    void (*close_stream)(struct stream *stream);

    /* While an ordinary stream is hurried, its kernels start ahead of the other ordinary streams'
     * waiting blocks. It must have no work queued. NULL if streams never wait for each other. */
    bool (*hurry)(struct stream *stream, bool hurried, struct error *error);

    /* Both take effect in order with the stream's other work. `size` is not 0. Lack of memory is
     * ERROR_BUSY. Any thread may call `release` with a NULL stream, for memory that no queued work
     * uses. */
    void *(*allocate)(struct stream *stream, size_t size, struct error *error);
    void (*release)(struct backend *backend, struct stream *stream, void *memory);

    bool (*upload)(struct stream *stream, void *device, const void *host, size_t size,
                   struct error *error);
    bool (*download)(struct stream *stream, void *host, const void *device, size_t size,
                     struct error *error);
    /* From one place on the device to another. They do not overlap. */
    bool (*copy)(struct stream *stream, void *to, const void *from, size_t size,
                 struct error *error);
    bool (*launch)(struct stream *stream, const struct work *work, const struct buffers *buffers,
                   struct error *error);
    bool (*mark)(struct stream *stream, enum mark mark, struct error *error);

    /* These four are NULL if launches cost too little for captures to help.
     *
     * Between the first two, the stream takes only launches, of work that cannot block, and
     * captures them in place of queueing them. Either may fail, which does no harm: the work can
     * still be launched as usual. A capture is for the stream that made it, and its generated
     * kernels must stay loaded until it is discarded. That may be done while it is still queued. */
    bool (*begin_capture)(struct stream *stream);
    struct capture *(*end_capture)(struct stream *stream, bool is_wanted);
    bool (*replay)(struct stream *stream, struct capture *capture, struct error *error);
    void (*discard_capture)(struct stream *stream, struct capture *capture);

    /* With `spin` it polls, which returns sooner but keeps a core busy. Once any call has failed
     * with ERROR_DEVICE_LOST, the device cannot be used again. */
    bool (*wait)(struct stream *stream, bool spin, struct error *error);
    bool (*elapsed)(struct stream *stream, enum mark from, enum mark to, double *milliseconds,
                    struct error *error);
};
