/* From a dtype known at run time to a template's type argument. */
#pragma once

#include <cstdlib>

#include "cuda/common/warp.cuh"
#include "cuda/kernels.h"

/* Names a dtype and the type that stores it, since several dtypes share one. */
template <enum dtype Dtype, typename Storage>
struct dtype_tag {
    static constexpr enum dtype value = Dtype;
    using type = Storage;
};

/* Returns visit(dtype_tag<...>{}). */
template <typename Visit>
auto with_dtype(enum dtype dtype, Visit visit) {
    switch (dtype) {
#define X(CONSTANT, name, type)                                                                    \
    case DTYPE_##CONSTANT:                                                                         \
        return visit(dtype_tag<DTYPE_##CONSTANT, type>{});
        REAL_DTYPES(X)
#undef X
    case DTYPE_COMPLEX64:
    case DTYPE_COMPLEX128:
    case DTYPE_NONE:
    case DTYPE_END:
        break;
    }
    abort();
}

/* Returns visit(an unsigned integer of the dtype's size), for kernels that only move bits. */
template <typename Visit>
auto with_bits_of(enum dtype dtype, Visit visit) {
    switch (dtype_size(dtype)) {
    case 1:
        return visit(uint8_t{});
    case 2:
        return visit(uint16_t{});
    case 4:
        return visit(uint32_t{});
    case 8:
        return visit(uint64_t{});
    default:
        abort();
    }
}

/* Call this after every <<<launch>>>, to learn whether the kernel was queued. */
inline bool launched(const char *kernel, struct error *error) {
    return cuda_ok(cudaGetLastError(), kernel, error);
}
