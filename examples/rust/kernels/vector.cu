#include "index.cuh"

// No `extern "C"` is needed: the generated Rust has each kernel's mangled name.
__global__ void saxpy(float a, const float *x, float *y, unsigned count) {
    if (unsigned i = thread_index(); i < count) y[i] += a * x[i];
}

template <int Exponent> __global__ void power(float *values, unsigned count) {
    if (unsigned i = thread_index(); i < count) {
        float result = 1;
        for (int factor = 0; factor < Exponent; ++factor) result *= values[i];
        values[i] = result;
    }
}

template __global__ void power<2>(float *, unsigned);
