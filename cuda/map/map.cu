/* Chooses the kernel for a map of one step, and holds those for three operands. */
#include "cuda/map/step.cuh"
#include "cuda/map/transpose.cuh"

/* Whether a kernel exists for a scalar function with these sizes. A function that had none would
 * compile, and then give zeros. One that fails this test can be compiled ON_USE instead. */
template <typename R, typename A>
constexpr bool has_kernel(R (*)(A, unsigned *)) {
    return sizeof(R) <= 8 && sizeof(A) <= 8;
}

template <typename R, typename T>
constexpr bool has_kernel(R (*)(T, T, unsigned *)) {
    return sizeof(T) <= 8 && (sizeof(R) == sizeof(T) || sizeof(R) == 1);
}

template <typename A, typename T>
constexpr bool has_kernel(T (*)(A, T, T, unsigned *)) {
    return sizeof(T) <= 8 && (sizeof(A) == sizeof(T) || sizeof(A) == 1);
}

#define CHECK(TYPE, type, FUNCTION, function)                                                      \
    static_assert(has_kernel(decltype(&scalar_##function##_##type){}));
#define X(...) EACH_TYPE_IF_AHEAD(CHECK, __VA_ARGS__)
FUNCTIONS(X)
#undef X

static bool launch_ternary(gpu_stream *stream, const struct map *map, const struct buffers *buffers,
                           struct error *error) {
    return with_bits_of(map->steps[0].operand_dtype, [&](auto operand) {
        using T = decltype(operand);
        return step_argument_dtype(&map->steps[0], 0) == DTYPE_BOOL
                   ? launch_step<3, T, uint8_t, T>(stream, map, buffers, error)
                   : launch_step<3, T, T, T>(stream, map, buffers, error);
    });
}

/* A transposing copy only moves bits, so its kernel serves complex types too. */
bool cuda_map_has_kernel(const struct map *map) {
    return !map_is_compiled_on_use(map) ||
           (map->step_count == 1 && map_is_plain(map) && transposed_axis(map) >= 0);
}

bool cuda_map(gpu_stream *stream, const struct map *map, const struct buffers *buffers,
              struct error *error) {
    if (const int axis = transposed_axis(map); axis >= 0)
        return launch_transpose(stream, map, axis, buffers, error);
    switch (map->steps[0].argument_count) {
    case 1:
        return launch_unary(stream, map, buffers, error);
    case 2:
        return launch_binary(stream, map, buffers, error);
    case 3:
        return launch_ternary(stream, map, buffers, error);
    }
    return fail(error, ERROR_INTERNAL, "no kernel takes %d operands", map->steps[0].argument_count);
}
