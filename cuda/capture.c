/* While a stream is capturing, the launchers run as they always do, and CUDA collects
 * what they queue, with a copy of each kernel's arguments. So a replay runs the same kernels, and
 * gives the same bits. A graph runs at the priority of the stream that it is launched on. */
#include "cuda/capture.h"

#include <pthread.h>

#include "cuda/jit/load_gate.h"
#include "cuda/stream.h"
#include "cuda/work.h"

/* A wait for the whole device fails if any thread is capturing, and spoils that capture too.
 * cuSOLVER and cuFFT do not promise never to make such a wait. So their calls take this lock as
 * readers, and a capture takes it as the writer. */
static pthread_rwlock_t libraries = PTHREAD_RWLOCK_INITIALIZER;

bool gpu_launch_between_captures(struct stream *stream, const struct work *work,
                                 const struct buffers *buffers, struct error *error) {
    if (!work_may_block(work))
        return gpu_launch(stream, work, buffers, error);
    pthread_rwlock_rdlock(&libraries);
    const bool launched = gpu_launch(stream, work, buffers, error);
    pthread_rwlock_unlock(&libraries);
    return launched;
}

/* Keeps libraries and the loading of code out until let_others_in. It never waits. */
static bool keep_others_out(const struct gpu *gpu) {
    if (pthread_rwlock_trywrlock(&libraries) != 0)
        return false;
    if (load_gate_try_capture(gpu->load_gate))
        return true;
    pthread_rwlock_unlock(&libraries);
    return false;
}

static void let_others_in(const struct gpu *gpu) {
    load_gate_end_capture(gpu->load_gate);
    pthread_rwlock_unlock(&libraries);
}

/* A capture is just CUDA's handle, under the name that ops/backend.h has for it. */
static cudaGraphExec_t as_graph(struct capture *capture) {
    return (cudaGraphExec_t)capture;
}

/* In the default mode, a capture would make calls such as cudaMalloc fail on every other thread. */
bool gpu_begin_capture(struct stream *base) {
    const struct gpu_stream *stream = as_gpu_stream(base);
    struct error harmless;
    if (!gpu_enter(stream->gpu, &harmless) || !keep_others_out(stream->gpu))
        return false;
    if (cuda_ok(cudaStreamBeginCapture(stream->handle, cudaStreamCaptureModeThreadLocal),
                "starting a capture", &harmless))
        return true;
    let_others_in(stream->gpu);
    return false;
}

/* Ending a capture makes the stream usable again, even if the capture has failed. */
struct capture *gpu_end_capture(struct stream *base, bool is_wanted) {
    const struct gpu_stream *stream = as_gpu_stream(base);
    struct error harmless;
    cudaGraph_t captured;
    const cudaError_t status = cudaStreamEndCapture(stream->handle, &captured);
    let_others_in(stream->gpu);
    if (!cuda_ok(status, "ending a capture", &harmless))
        return NULL;
    cudaGraphExec_t graph = NULL;
    const bool is_made = is_wanted && cuda_ok(cudaGraphInstantiateWithFlags(&graph, captured, 0),
                                              "making a graph", &harmless);
    cuda_ok(cudaGraphDestroy(captured), "freeing a capture", &harmless);
    return is_made ? (struct capture *)graph : NULL;
}

bool gpu_replay(struct stream *base, struct capture *capture, struct error *error) {
    const struct gpu_stream *stream = as_gpu_stream(base);
    return gpu_prepare_to_queue(stream, error) &&
           cuda_ok(cudaGraphLaunch(as_graph(capture), stream->handle), "a graph", error);
}

/* CUDA frees a graph that is still running when it ends. A failure here is a lost device, which the
 * next wait on any stream reports. */
void gpu_discard_capture(struct stream *base, struct capture *capture) {
    struct error reported_later;
    if (gpu_enter(as_gpu_stream(base)->gpu, &reported_later))
        cuda_ok(cudaGraphExecDestroy(as_graph(capture)), "freeing a graph", &reported_later);
}
