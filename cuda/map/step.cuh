/* The kernel for a map of one step, if its function is compiled ahead.
 *
 * Most of a map kernel is loads and stores, which depend on the sizes of elements alone. So there
 * is one kernel for each combination of sizes, which switches to the step's function for each
 * packet. That makes some 30 kernels, where one for each function and type would make hundreds.
 * All threads take the same case, so the switch costs nothing beside the wait for memory. */
#pragma once

#include <algorithm>

#include "cuda/common/dispatch.cuh"
#include "cuda/map/layout.h"
#include "cuda/map/skeleton.cuh"

/* These kernels take no complex types, which come last. */
constexpr int REAL_DTYPE_END = DTYPE_COMPLEX64;

/* Names a function and its type, or a cast's two types, as one case of a switch. */
__host__ __device__ constexpr int function_case(enum function function, enum dtype dtype) {
    return function * REAL_DTYPE_END + dtype;
}

__host__ __device__ constexpr int cast_case(enum dtype from, enum dtype to) {
    return (FUNCTION_CAST + from) * REAL_DTYPE_END + to;
}

/* X(TYPE, type, FUNCTION, function) for each type of a function that is compiled ahead. */
#define TYPES_AHEAD(types, X, ...) EACH_##types(X, __VA_ARGS__)
#define TYPES_FLOAT32(types, X, ...) X(FLOAT32, float32, __VA_ARGS__)
#define TYPES_ON_USE(...)
#define EACH_TYPE_IF_AHEAD(X, CONSTANT, name, operands, types, rule, cost, compiled, help)         \
    TYPES_##compiled(types, X, CONSTANT, name)

/* Result, First and Other are unsigned integers of the sizes of the result, the first operand and
 * any others. */
template <int Arity, typename Result, typename First, typename Other>
struct step_map {
    using result = Result;
    static constexpr int length =
        MAP_PACKET_BYTES / std::max({sizeof(Result), sizeof(First), sizeof(Other)});
    using results = packet<sizeof(Result), length>;

    map_output output;
    int chosen_case;
    bool strict;
    map_operand arguments[Arity];

    struct operands {
        packet<sizeof(First), length> a;
        packet<sizeof(Other), length> b, c;
    };

    template <typename T>
    __device__ __forceinline__ auto load_argument(int index, long long position,
                                                  int existing) const {
        const map_operand &operand = arguments[index];
        return load_packet<length, T>(operand, operand.access, operand.jump_count, position,
                                      existing);
    }

    __device__ __forceinline__ operands load(long long position, int existing) const {
        operands loaded = {load_argument<First>(0, position, existing), {}, {}};
        if constexpr (Arity > 1)
            loaded.b = load_argument<Other>(1, position, existing);
        if constexpr (Arity > 2)
            loaded.c = load_argument<Other>(2, position, existing);
        return loaded;
    }

    /* One case of the switch. The function returns R, its first operand is an A, and any others are
     * T. If those have other sizes than this kernel's, the case is empty and is never chosen. The
     * second parameter only serves to deduce the types. */
    template <auto Function, typename T, typename R, typename A, typename... More>
    __device__ static void apply(const operands &in, R (*)(A, More...), results &out,
                                 unsigned *fault) {
        if constexpr (sizeof...(More) == Arity && sizeof(R) == sizeof(Result) &&
                      sizeof(A) == sizeof(First) && sizeof(T) == sizeof(Other))
            out = packet_of<length, R>([&](int i) {
                const A a = in.a.template get<A>(i);
                if constexpr (Arity == 1)
                    return Function(a, fault);
                else if constexpr (Arity == 2)
                    return Function(a, in.b.template get<T>(i), fault);
                else
                    return Function(a, in.b.template get<T>(i), in.c.template get<T>(i), fault);
            });
    }

    template <auto ToExact, auto FromExact, typename From, typename To>
    __device__ void cast(const operands &in, results &out, unsigned *fault) const {
        if constexpr (Arity == 1 && sizeof(To) == sizeof(Result) && sizeof(From) == sizeof(First))
            out = packet_of<length, To>([&](int i) {
                return FromExact(ToExact(in.a.template get<From>(i)), strict, fault);
            });
    }

    __device__ __forceinline__ results compute(const operands &in, unsigned *fault) const {
        results out = {};
        switch (chosen_case) {
#define FUNCTION_CASE(TYPE, type, FUNCTION, function)                                              \
    case function_case(FUNCTION_##FUNCTION, DTYPE_##TYPE):                                         \
        apply<scalar_##function##_##type, type##_stored>(                                          \
            in, decltype(&scalar_##function##_##type){}, out, fault);                              \
        break;
#define X(...) EACH_TYPE_IF_AHEAD(FUNCTION_CASE, __VA_ARGS__)
            FUNCTIONS(X)
#undef X
#define CAST_CASE(TO, to, FROM, from)                                                              \
    case cast_case(DTYPE_##FROM, DTYPE_##TO):                                                      \
        cast<exact_from_##from, to##_from_exact, from##_stored, to##_stored>(in, out, fault);      \
        break;
            EACH_REAL_PAIR(CAST_CASE)
        }
        return out;
    }
};

template <int PacketsPerThread, typename Map>
__global__ void __launch_bounds__(MAP_THREADS) step_kernel(const __grid_constant__ Map map) {
    run_map<Map::length, PacketsPerThread>(map, map.output);
}

template <int PacketsPerThread, typename Map>
bool launch_packets(gpu_stream *stream, const Map &map, struct error *error) {
    const unsigned blocks =
        blocks_for(map.output.count, Map::length * PacketsPerThread * MAP_THREADS);
    step_kernel<PacketsPerThread><<<blocks, MAP_THREADS, 0, stream->handle>>>(map);
    return launched("map", error);
}

inline bool is_dense(const map_operand &operand) {
    return operand.access == ACCESS_PACKED && operand.jump_count == 0;
}

template <int Arity, typename Result, typename First, typename Other>
bool launch_step(gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                 struct error *error) {
    using Map = step_map<Arity, Result, First, Other>;
    const map_step &step = map->steps[0];
    Map kernel_map = {};
    kernel_map.output = map_output_of(map, buffers);
    kernel_map.strict = step.function == FUNCTION_CONVERT;
    kernel_map.chosen_case = function_is_cast(step.function)
                                 ? cast_case(step.operand_dtype, step.result_dtype)
                                 : function_case(step.function, step.operand_dtype);
    for (int i = 0; i < Arity; i++) {
        map_operand &operand = kernel_map.arguments[i];
        const int index = step.arguments[i].index;
        if (step.arguments[i].source == map_argument::FROM_INPUT) {
            operand_set_input(&operand, map, buffers, index, Map::length);
        } else {
            operand.access = ACCESS_CONSTANT;
            operand.constant = buffers->numbers[index].bits;
        }
    }
    /* To keep memory busy, each thread must be loading about 32 bytes at once. Where one packet of
     * each operand gives that, a second would only use more registers, so fewer threads would fit.
     */
    if constexpr (Arity == 2 && sizeof(Result) == sizeof(First))
        if (is_dense(kernel_map.arguments[0]) && is_dense(kernel_map.arguments[1]))
            return launch_packets<1>(stream, kernel_map, error);
    return launch_packets<2>(stream, kernel_map, error);
}

/* Each has a file of its own, so that they compile side by side. */
bool launch_unary(gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                  struct error *error);
bool launch_binary(gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                   struct error *error);
