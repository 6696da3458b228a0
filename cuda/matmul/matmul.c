/* Hands a matrix product to the method that cuda/matmul/choice.c chooses. */
#include "cuda/matmul/matmul.h"

#include <stdlib.h>

#include "cuda/matmul/choice.h"

static const struct matmul_method *method_for(const struct gpu *gpu, const struct matmul *matmul) {
    switch (choose_matmul(&gpu->attributes, matmul)) {
    case MATMUL_CUBLAS:
        return &matmul_cublas;
    case MATMUL_DOTS:
        return &matmul_dots;
    case MATMUL_TALL:
        return &matmul_tall;
    case MATMUL_SLABS:
        return &matmul_slabs;
    case MATMUL_TILED:
        return &matmul_tiled;
    case MATMUL_WIDENED:
        return &matmul_widened;
    case MATMUL_SPLIT:
        return &matmul_split;
    }
    abort();
}

size_t cuda_matmul_workspace(const struct gpu *gpu, const struct matmul *matmul) {
    return method_for(gpu, matmul)->workspace_size(matmul);
}

bool cuda_matmul(struct gpu_stream *stream, const struct matmul *matmul,
                 const struct buffers *buffers, struct error *error) {
    const struct matmul_launch launch = {
        .stream = stream,
        .matmul = matmul,
        .a = buffers->inputs[0],
        .b = buffers->inputs[1],
        .c = buffers->outputs[0],
        .workspace = buffers->workspace,
        .split_refused = buffers->split_refused,
    };
    return method_for(stream->gpu, matmul)->launch(&launch, error);
}
