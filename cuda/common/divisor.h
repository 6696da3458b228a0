/* Division by a number that the host knows in advance. A GPU has no divide instruction, so it
 * multiplies by a scaled reciprocal and shifts (Granlund and Montgomery's method). This is exact
 * for all values below 2^63. NVRTC compiles it too, so it includes nothing. */
#pragma once

struct divisor {
    unsigned long long multiplier; /* 2^(63 + shift) / divisor, rounded up */
    int shift;                     /* log2(divisor), rounded up */
    unsigned narrow_multiplier;    /* 2^(31 + shift) / divisor, rounded up */
};

#ifndef __CUDACC_RTC__
static inline struct divisor divisor_of(long long value) {
    const int shift = value == 1 ? 0 : 64 - __builtin_clzll((unsigned long long)value - 1);
    const __uint128_t below_scale = ((__uint128_t)1 << (63 + shift)) - 1;
    const unsigned long long below = (unsigned long long)(below_scale / (__uint128_t)value);
    const struct divisor divisor = {below + 1, shift, (unsigned)(below >> 32) + 1};
    return divisor;
}
#endif

#ifdef __CUDACC__
__device__ inline long long operator/(long long value, const struct divisor &divisor) {
    return (long long)(__umul64hi(2ULL * value, divisor.multiplier) >> divisor.shift);
}

/* The same in a third of the instructions, if the value and the divisor are both below 2^31. */
__device__ inline unsigned narrow_quotient(unsigned value, const struct divisor &divisor) {
    return __umulhi(2 * value, divisor.narrow_multiplier) >> divisor.shift;
}
#endif
