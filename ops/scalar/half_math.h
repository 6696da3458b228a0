/* The functions of 16-bit floats that have a quicker way than through float32's own. */
#pragma once

#include "ops/scalar/types.h"

/* float32 has over twice their digits, so a sum or a product that is rounded to it and then to 16
 * bits is what rounding once gives. A GPU's own instructions therefore give the same bits, with no
 * conversions. Naming the rounding keeps its compiler from fusing a product with a sum. */
#define IN_FLOAT32(type, ptx_type, name, instruction, operator)                                    \
    SHARED_FUNCTION type##_stored name##_##type(type##_stored a, type##_stored b) {                \
        return type##_store(type##_load(a) operator type##_load(b));                               \
    }
#define IN_HARDWARE(type, ptx_type, name, instruction, operator)                                   \
    SHARED_FUNCTION type##_stored name##_##type(type##_stored a, type##_stored b) {                \
        type##_stored result;                                                                      \
        asm(#instruction ".rn." #ptx_type " %0, %1, %2;" : "=h"(result) : "h"(a), "h"(b));         \
        return result;                                                                             \
    }
#define HALF_ARITHMETIC(DEFINE, type, ptx_type)                                                    \
    DEFINE(type, ptx_type, sum, add, +)                                                            \
    DEFINE(type, ptx_type, difference, sub, -)                                                     \
    DEFINE(type, ptx_type, product, mul, *)

#ifdef __CUDA_ARCH__
HALF_ARITHMETIC(IN_HARDWARE, float16, f16)
#else
HALF_ARITHMETIC(IN_FLOAT32, float16, f16)
#endif

#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 900
HALF_ARITHMETIC(IN_HARDWARE, bfloat16, bf16)
#else
HALF_ARITHMETIC(IN_FLOAT32, bfloat16, bf16)
#endif

/* tanh with an error far below a 16-bit float's ulp. The formula cancels near 0, but there tanh(a)
 * rounds to `a` anyway. A GPU has one instruction for the power and one for the reciprocal. */
SHARED_FUNCTION float tanh_for_16_bits(float a) {
    const float exponent = a * 2.8853900817779268F; /* 2 / log(2) */
#ifdef __CUDA_ARCH__
    float power, reciprocal;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(power + 1));
    const float formula = fmaf(reciprocal, -2, 1);
#else
    const float formula = 1 - 2 / (MATH(exp2f)(exponent) + 1);
#endif
    return MATH(fabsf)(a) < 0.027F ? a : formula;
}
