/* Launches a map, or a reduction of a map's results, as one generated kernel. */
#include "cuda/kernels.h"

#include "cuda/jit/compiler.h"
#include "cuda/jit/source.h"
#include "cuda/reduce/plan.h"

char *cuda_fused_source(const struct gpu *gpu, const struct work *work,
                        const struct buffers *buffers, struct error *error) {
    (void)gpu;
    const bool reduces = work->kind == WORK_REDUCE;
    struct reduce_pass pass;
    if (reduces)
        pass = reduce_first_pass(&work->reduce, buffers);
    struct fusion fusion;
    fusion_prepare(&fusion, work_map(work), reduces ? &pass : NULL, buffers);
    return fusion_source(&fusion, error);
}

static bool launch(struct gpu_stream *stream, struct fusion *fusion, const struct buffers *buffers,
                   unsigned blocks, unsigned threads, struct error *error) {
    void *arguments[] = {fusion->arguments, (void *)fusion->pass};
    return cuda_launch_generated(stream, buffers, blocks, threads, 0, arguments, error);
}

bool cuda_fused_map(struct gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                    struct error *error) {
    struct fusion fusion;
    fusion_prepare(&fusion, map, NULL, buffers);
    return launch(stream, &fusion, buffers, fusion.blocks, MAP_THREADS, error);
}

bool cuda_fused_reduce(struct gpu_stream *stream, const struct reduce *reduce,
                       const struct buffers *buffers, struct error *error) {
    const struct reduce_pass pass = reduce_first_pass(reduce, buffers);
    struct fusion fusion;
    fusion_prepare(&fusion, reduce->source, &pass, buffers);
    return launch(stream, &fusion, buffers, (unsigned)(pass.segments * pass.groups), REDUCE_THREADS,
                  error) &&
           cuda_reduce_finish(stream, &pass, error);
}
