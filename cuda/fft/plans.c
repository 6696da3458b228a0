#include "cuda/fft/plans.h"

#include <cufftXt.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/common/library.h"
#include "cuda/jit/load_gate.h"
#include "cuda/linalg/typed.h"

enum {
    MOST_PLANS = 16,
    /* A plan for a length with a large prime factor may hold tables as long as its rows, which no
     * budget counts. A longer one than this is not kept. */
    LONGEST_KEPT_ROUGH = 1 << 18
};

/* X(the name after "cufft") */
#define FFT_CALLS(X)                                                                               \
    X(Create)                                                                                      \
    X(Destroy) X(SetAutoAllocation) X(SetStream) X(SetWorkArea) X(XtMakePlanMany) X(XtExec)

struct fft_plan {
    struct fft fft;
    cufftHandle handle;
    size_t work_size;
};

struct fft_plans {
#define X(name) __typeof__(cufft##name) *fft##name;
    FFT_CALLS(X)
#undef X
    int count;
    struct fft_plan plans[MOST_PLANS]; /* the most recently used is last */
};

bool fft_length_is_smooth(int64_t length) {
    for (int factor = 2; factor <= 7; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

static bool fft_ok(cufftResult status, const char *what, struct error *error) {
    if (status == CUFFT_SUCCESS)
        return true;
    (void)cudaGetLastError();
    if (status == CUFFT_ALLOC_FAILED)
        return fail(error, ERROR_BUSY, "cuFFT ran out of memory in %s", what);
    if (status == CUFFT_INVALID_SIZE)
        return fail(error, ERROR_TOO_LARGE,
                    "cuFFT cannot transform this size; pad the rows to a power of two");
    return fail(error, ERROR_INTERNAL, "cuFFT failed in %s, with status %d", what, status);
}

static struct fft_plans *plans_open(struct error *error) {
    struct fft_plans *plans = calloc(1, sizeof *plans);
    if (!plans) {
        error_set(error, ERROR_BUSY, "out of memory for FFT plans");
        return NULL;
    }
    void *library = library_open("cufft", CUFFT_VER_MAJOR, error);
#define X(name) &&library_find(library, "cufft" #name, (void **)&plans->fft##name, error)
    const bool loaded = library FFT_CALLS(X);
#undef X
    if (loaded)
        return plans;
    free(plans);
    return NULL;
}

void fft_plans_close(struct fft_plans *plans) {
    for (int index = 0; plans && index < plans->count; index++)
        (void)plans->fftDestroy(plans->plans[index].handle);
    free(plans);
}

static struct fft_plan take_out(struct fft_plans *plans, int index) {
    const struct fft_plan plan = plans->plans[index];
    plans->count--;
    memmove(plans->plans + index, plans->plans + index + 1, (plans->count - index) * sizeof plan);
    return plan;
}

/* The wait for the device also ends any queued transform that uses the plan. */
static bool destroy(struct gpu_stream *stream, int index, struct error *error) {
    struct fft_plans *plans = stream->fft_plans;
    if (!load_gate_begin_loading(stream->gpu->load_gate, error))
        return false;
    const cufftResult status = plans->fftDestroy(take_out(plans, index).handle);
    load_gate_end_loading(stream->gpu->load_gate);
    return fft_ok(status, "destroying a plan", error);
}

/* With no layout given, cuFFT takes the rows to be dense and side by side. */
static bool create(const struct fft_plans *plans, struct fft_plan *plan, struct error *error) {
    const struct fft *fft = &plan->fft;
    const cudaDataType complex_type = data_type_of(fft->dtype);
    const cudaDataType real_type = data_type_of(dtype_of_part(fft->dtype));
    const char *what = "making a plan";
    long long length = fft->length;
    if (!fft_ok(plans->fftCreate(&plan->handle), what, error))
        return false;
    if (fft_ok(plans->fftSetAutoAllocation(plan->handle, false), what, error) &&
        fft_ok(plans->fftXtMakePlanMany(plan->handle, 1, &length, NULL, 1, 1,
                                        fft->kind == FFT_FROM_REAL ? real_type : complex_type, NULL,
                                        1, 1, fft->kind == FFT_TO_REAL ? real_type : complex_type,
                                        fft->rows, &plan->work_size, complex_type),
               what, error))
        return true;
    (void)plans->fftDestroy(plan->handle); /* the first error is the one to report */
    return false;
}

static bool make(struct gpu_stream *stream, struct fft_plan *plan, struct error *error) {
    if (!load_gate_begin_loading(stream->gpu->load_gate, error))
        return false;
    const bool created = create(stream->fft_plans, plan, error);
    load_gate_end_loading(stream->gpu->load_gate);
    return created;
}

/* One complex plan serves both directions. */
static struct fft plan_key(struct fft fft) {
    fft.kind = fft.kind == FFT_INVERSE ? FFT_FORWARD : fft.kind;
    return fft;
}

static bool is_same(const struct fft *a, const struct fft *b) {
    return a->kind == b->kind && a->dtype == b->dtype && a->rows == b->rows &&
           a->length == b->length;
}

/* Leaves the transform's plan last in the list. */
static bool find_or_make(struct gpu_stream *stream, const struct fft *fft, struct error *error) {
    struct fft_plans *plans = stream->fft_plans;
    struct fft_plan plan = {.fft = plan_key(*fft)};
    int index = 0;
    while (index < plans->count && !is_same(&plans->plans[index].fft, &plan.fft))
        index++;
    if (index < plans->count)
        plan = take_out(plans, index);
    else if ((plans->count == MOST_PLANS && !destroy(stream, 0, error)) ||
             !make(stream, &plan, error))
        return false;
    plans->plans[plans->count++] = plan;
    return true;
}

bool fft_execute(struct gpu_stream *stream, const struct fft *fft, void *input, void *output,
                 void *reserved, size_t reserved_size, struct error *error) {
    if ((!stream->fft_plans && !(stream->fft_plans = plans_open(error))) ||
        !find_or_make(stream, fft, error))
        return false;
    const struct fft_plans *plans = stream->fft_plans;
    const struct fft_plan *plan = &plans->plans[plans->count - 1];
    struct library_memory memory = {.device_size = plan->work_size};
    if (!library_memory_take(&memory, stream, reserved, reserved_size, error))
        return false;
    const bool is_inverse = fft->kind == FFT_INVERSE || fft->kind == FFT_TO_REAL;
    const char *what = "a transform";
    const bool queued = fft_ok(plans->fftSetStream(plan->handle, stream->handle), what, error) &&
                        fft_ok(plans->fftSetWorkArea(plan->handle, memory.device), what, error) &&
                        fft_ok(plans->fftXtExec(plan->handle, input, output,
                                                is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
                               what, error);
    const bool is_kept = fft->length <= LONGEST_KEPT_ROUGH || fft_length_is_smooth(fft->length);
    return library_memory_return(&memory, stream, queued, error) &&
           (is_kept || destroy(stream, plans->count - 1, error));
}
