/* Launches a compound's generated kernel, and then any later passes of its reductions. */
#include "cuda/compound/layout.h"
#include "cuda/jit/compiler.h"
#include "cuda/reduce/plan.h"

bool cuda_compound_fits_a_grid(const struct compound *compound, struct error *error) {
    for (int index = 0; index < compound->part_count; index++)
        if (!compound->parts[index].map &&
            !cuda_reduce_fits_a_grid(&compound->parts[index].reduce, error))
            return false;
    return true;
}

bool cuda_compound(struct gpu_stream *stream, const struct compound *compound,
                   const struct buffers *buffers, struct error *error) {
    struct compound_layout layout;
    compound_lay_out(&layout, compound, buffers);
    void *arguments[] = {&layout.arguments};
    bool ok =
        cuda_launch_generated(stream, buffers, layout.blocks, REDUCE_THREADS, 0, arguments, error);
    for (int index = 0; ok && index < layout.pass_count; index++)
        ok = cuda_reduce_finish(stream, &layout.arguments.passes[index], error);
    return ok;
}
