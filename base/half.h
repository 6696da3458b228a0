/* float16 and bfloat16, stored as their bits. Conversions round once, to nearest even.
 * Compiled as C, by nvcc and by NVRTC, so it includes nothing. */
#pragma once

#ifdef __CUDACC__
#define SHARED_FUNCTION __host__ __device__ inline
#else
#define SHARED_FUNCTION static inline
#endif

union float_bits {
    float value;
    unsigned bits;
};

union double_bits {
    double value;
    unsigned long long bits;
};

SHARED_FUNCTION unsigned short narrow_to_16_bits(double value, int fraction_bits, int bias) {
    const union double_bits wide = {value};
    const unsigned long long magnitude = wide.bits << 1 >> 1, hidden_bit = 1ULL << 52;
    const unsigned sign = (unsigned)(wide.bits >> 63) << 15;
    const unsigned infinity = (unsigned)(2 * bias + 1) << fraction_bits;
    const int exponent = (int)(magnitude >> 52) - 1023 + bias;
    if (magnitude > 0x7ffULL << 52)
        return (unsigned short)(sign | infinity | 1U << (fraction_bits - 1));
    if (exponent > 2 * bias)
        return (unsigned short)(sign | infinity);
    const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53)
        return (unsigned short)sign;
    const unsigned long long significand = (magnitude & (hidden_bit - 1)) | hidden_bit;
    const unsigned long long half_way = (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1);
    /* The hidden bit, and any carry out of the fraction, add themselves to the exponent. */
    const unsigned base = exponent < 1 ? 0 : (unsigned)(exponent - 1) << fraction_bits;
    return (unsigned short)(sign | (base + (unsigned)((significand + half_way) >> dropped)));
}

SHARED_FUNCTION unsigned short float16_from_double(double value) {
    return narrow_to_16_bits(value, 10, 15);
}

SHARED_FUNCTION unsigned short bfloat16_from_double(double value) {
    return narrow_to_16_bits(value, 7, 127);
}

SHARED_FUNCTION unsigned short float16_from_float(float value) {
#ifdef __CUDA_ARCH__
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return float16_from_double(value);
#endif
}

SHARED_FUNCTION unsigned short bfloat16_from_float(float value) {
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const union float_bits wide = {value};
    if ((wide.bits & 0x7fffffffU) > 0x7f800000U)
        return (unsigned short)(wide.bits >> 16 | 0x40);
    return (unsigned short)((wide.bits + 0x7fffU + (wide.bits >> 16 & 1)) >> 16);
#endif
}

SHARED_FUNCTION float float16_to_float(unsigned short bits) {
    union float_bits wide;
#ifdef __CUDA_ARCH__
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide.value) : "h"(bits));
#else
    wide.bits = (bits & 0x7fffU) << 13;
    if ((bits & 0x7c00U) == 0x7c00U)
        wide.bits |= 0x7f800000U;
    else
        wide.value *= 0x1p112F; /* moves the exponent's bias, for subnormals too */
    wide.bits |= (bits & 0x8000U) << 16;
#endif
    return wide.value;
}

SHARED_FUNCTION float bfloat16_to_float(unsigned short bits) {
    union float_bits wide;
    wide.bits = (unsigned)bits << 16;
    return wide.value;
}
