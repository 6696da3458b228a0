/* Quicker ways to divide and to take square roots, with the same bits. Only NVRTC compiles it.
 *
 * The compiler's own have a short path for ordinary operands, and a branch to a long one for the
 * rest. Those branches keep it from interleaving the elements of a packet, and from sharing work
 * among them, such as a divisor's reciprocal. These functions round correctly for ordinary
 * operands, and those for float32 are the compiler's short paths. They only note an operand that
 * needs more, and the whole packet is then redone. */
#pragma once

#include "cuda/map/skeleton.cuh"

__device__ __forceinline__ float rough_reciprocal(float value) {
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

__device__ __forceinline__ float rough_inverse_root(float value) {
#ifdef __CUDA_ARCH__
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / sqrtf(value);
#endif
}

/* Between these, a remainder neither underflows nor overflows. */
constexpr float QUICK_LEAST = 0x1p-100F, QUICK_MOST = 0x1p120F;

/* Markstein's method. A divisor that is out of range makes a quotient that is too. */
__device__ __forceinline__ float quick_divide_float32(float a, float b, unsigned *doubt) {
    const float rough = rough_reciprocal(b), reciprocal = fmaf(rough, fmaf(rough, -b, 1), rough);
    const float quotient = a * reciprocal;
    const bool is_large_enough = (fminf(fabsf(a), fabsf(quotient)) >= QUICK_LEAST) | (a == 0);
    *doubt |= !(is_large_enough & (fabsf(quotient) < QUICK_MOST));
    return copysignf(fmaf(reciprocal, fmaf(quotient, -b, a), quotient), quotient);
}

/* The high word of a float64, taken as a float32, grows with its size. Comparing those leaves the
 * float64 units free. It is NaN for the largest numbers. */
__device__ __forceinline__ float rough_size(double value) {
    return fabsf(reinterpreted<float>((unsigned)(reinterpreted<unsigned long long>(value) >> 32)));
}

/* The reciprocal is correctly rounded, so one correction makes the quotient so too (Brisebarre,
 * Muller and Raina, 2004). It takes a whole division, which pays only if elements share it. */
__device__ __forceinline__ double quick_divide_float64(double a, double b, unsigned *doubt) {
    const float least = rough_size(0x1p-960), most = rough_size(0x1p1000);
    const double reciprocal = 1 / b, quotient = a * reciprocal;
    const bool is_large_enough = (fminf(rough_size(a), rough_size(quotient)) >= least) | (a == 0);
    *doubt |= !(rough_size(reciprocal) >= least);
    *doubt |= !(is_large_enough & (rough_size(quotient) < most));
    return copysign(fma(reciprocal, fma(quotient, -b, a), quotient), quotient);
}

/* The inverse root of 0 would be infinite. With any finite one, the root is that same zero. */
__device__ __forceinline__ float quick_sqrt_float32(float a, unsigned *doubt) {
    const float inverse = rough_inverse_root(fmaxf(a, QUICK_LEAST)), root = a * inverse;
    *doubt |= !(((a >= QUICK_LEAST) | (a == 0)) & (a < QUICK_MOST));
    return fmaf(-fmaf(root, root, -a), inverse / 2, root);
}

/* Both formulas take (i, fault) and give result i, as cuda/jit/formula.h describes. */
template <typename T, int Length, typename Quick, typename Called>
__device__ __forceinline__ void compute_quickly(T (&results)[Length], Quick quick, Called called,
                                                unsigned *fault) {
    unsigned doubt = 0;
#pragma unroll
    for (int i = 0; i < Length; i++)
        results[i] = quick(i, &doubt);
    if (doubt == 0)
        return;
    unsigned found = FAULT_NONE; /* a call keeps it in memory, which `fault` is thus spared */
#pragma unroll
    for (int i = 0; i < Length; i++)
        results[i] = called(i, &found);
    if (found != FAULT_NONE)
        *fault = found;
}

/* For a divisor that all threads share. Programs often halve, and a power of two has an exact
 * reciprocal, whose exponent is its own negated. The test is then made once for all elements. */
__device__ __forceinline__ double uniform_divide_float64(double a, double b, unsigned *) {
    constexpr unsigned long long one = 0x3ffULL << 52, fraction = (1ULL << 52) - 1;
    const auto bits = reinterpreted<unsigned long long>(b);
    if ((bits & fraction) == 0 && bits > 0 && bits < 2 * one)
        return a * reinterpreted<double>(2 * one - bits);
    return a / b;
}
