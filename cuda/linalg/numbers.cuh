/* What the kernels of linear algebra need of real and complex numbers alike. */
#pragma once

#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/utility>

template <typename Real>
__device__ Real conjugate(Real x) {
    return x;
}

template <typename Real>
__device__ cuda::std::complex<Real> conjugate(cuda::std::complex<Real> z) {
    return conj(z);
}

template <typename Real>
__device__ bool is_finite(Real x) {
    return isfinite(x);
}

template <typename Real>
__device__ bool is_finite(cuda::std::complex<Real> z) {
    return is_finite(z.real()) && is_finite(z.imag());
}

/* As in LAPACK, a complex number's is the sum of its parts', which takes no squares. */
template <typename Real>
__device__ Real magnitude(Real x) {
    return fabs(x);
}

template <typename Real>
__device__ Real magnitude(cuda::std::complex<Real> z) {
    return fabs(z.real()) + fabs(z.imag());
}

template <typename Number>
using real_of = decltype(magnitude(Number{}));

template <typename Number>
constexpr real_of<Number> EPSILON = cuda::std::numeric_limits<real_of<Number>>::epsilon();

/* The least number whose square is not subnormal. */
template <typename Number>
constexpr real_of<Number> LEAST_SQUARABLE = sizeof(real_of<Number>) == sizeof(float) ? 0x1p-63
                                                                                     : 0x1p-511;
