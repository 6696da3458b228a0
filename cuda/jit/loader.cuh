/* Makes a fused map the Loader of a reduction (see cuda/reduce/kernels.cuh), so that the map's
 * results are never stored. Only NVRTC compiles it. */
#pragma once

#include "cuda/jit/operands.cuh"
#include "cuda/reduce/kernels.cuh"

template <int Length>
__device__ __forceinline__ auto results_at(const fused_arguments &arguments, long long position) {
    const point first = point_at(arguments, (index_type)position);
    fused_operands<Length> operands;
    operands.load(arguments, first, Length);
    return operands.compute(arguments, first, arguments.fault);
}

template <typename Bits>
__device__ __noinline__ Bits call_for_result(const fused_arguments &arguments, long long position) {
    return results_at<1>(arguments, position).template get<Bits>(0);
}

/* A reduction asks for a whole batch of elements, one after another. With InlineElements their
 * loads overlap, which runs faster. Without it the formula is compiled once, and not once for each
 * element of the batch, which compiles faster. */
template <typename Bits, bool Runs, bool InlineElements>
struct fused_loader {
    using bits = Bits;
    const fused_arguments &arguments;

    __device__ __forceinline__ Bits element(long long position) const {
        if constexpr (InlineElements)
            return results_at<1>(arguments, position).template get<Bits>(0);
        else
            return call_for_result<Bits>(arguments, position);
    }

    __device__ bool has_runs() const {
        return Runs;
    }

    __device__ __forceinline__ element_run<Bits> run(long long position) const {
        const auto results = results_at<RUN_LENGTH>(arguments, position);
        element_run<Bits> run;
#pragma unroll
        for (int i = 0; i < RUN_LENGTH; i++)
            run.elements[i] = results.template get<Bits>(i);
        return run;
    }
};
