// The routines: each names its kernel, its problem size and its arguments.
#include <stdexcept>
#include <type_traits>

#include "call.h"
#include "sources.h"

#include "axpy_complex_double_cuda.h"
#include "axpy_complex_double_fatbin.h"
#include "axpy_complex_double_opencl.h"
#include "axpy_complex_single_cuda.h"
#include "axpy_complex_single_fatbin.h"
#include "axpy_complex_single_opencl.h"
#include "axpy_double_cuda.h"
#include "axpy_double_fatbin.h"
#include "axpy_double_opencl.h"
#include "axpy_half_cuda.h"
#include "axpy_half_fatbin.h"
#include "axpy_half_opencl.h"
#include "axpy_single_cuda.h"
#include "axpy_single_fatbin.h"
#include "axpy_single_opencl.h"
#include "gemm_double_cuda.h"
#include "gemm_double_fatbin.h"
#include "gemm_double_opencl.h"
#include "gemm_single_cuda.h"
#include "gemm_single_fatbin.h"
#include "gemm_single_opencl.h"
#include "transpose_double_cuda.h"
#include "transpose_double_fatbin.h"
#include "transpose_double_opencl.h"
#include "transpose_single_cuda.h"
#include "transpose_single_fatbin.h"
#include "transpose_single_opencl.h"

// The call of `routine` in the precision that `kernel` names, at the size that follows.
#define CALL(routine, kernel, ...)                                                          \
    Call {                                                                                  \
        #routine, kernel##_fatbin_##routine, sources_##routine,                             \
            [=](int ptx_version) {                                                          \
                return kernel##_cuda_launch(kernel##_cuda_built(ptx_version), __VA_ARGS__); \
            },                                                                              \
            [=](const gpumake_device& device) {                                             \
                const auto* best = kernel##_opencl_lookup(&device, __VA_ARGS__);            \
                return Choice{best->options, kernel##_opencl_launch(best, __VA_ARGS__)};    \
            },                                                                              \
        {}                                                                                  \
    }

namespace tinyblas {
namespace {

template <class... Values>
void run(Device& device, Call call, const Values&... values) {
    call.arguments = {Argument{&values, sizeof values}...};
    device.launch(call);
}

// The handle of an array that holds a matrix. The kernels index with int.
template <class Number>
void* handle(const Array<Number>& array, int rows, int columns) {
    const long long needed = static_cast<long long>(rows) * columns;
    if (rows < 1 || columns < 1 || needed > 1 << 30 || needed > static_cast<long long>(array.length))
        throw std::runtime_error("a dimension is not positive, or is too large for its array");
    return array.memory.get();
}

template <class Number>
Call axpy_call(int n) {
    if (std::is_same_v<Number, Half>) return CALL(axpy, axpy_half, n);
    if (std::is_same_v<Number, float>) return CALL(axpy, axpy_single, n);
    if (std::is_same_v<Number, double>) return CALL(axpy, axpy_double, n);
    if (std::is_same_v<Number, std::complex<float>>) return CALL(axpy, axpy_complex_single, n);
    return CALL(axpy, axpy_complex_double, n);
}

}  // namespace

template <class Number>
void gemm(Device& device, int m, int n, int k, Number alpha, const Array<Number>& a,
          const Array<Number>& b, Number beta, Array<Number>& c) {
    const Call call = std::is_same_v<Number, float> ? CALL(gemm, gemm_single, m, n, k)
                                                    : CALL(gemm, gemm_double, m, n, k);
    run(device, call, m, n, k, alpha, handle(a, m, k), handle(b, k, n), beta, handle(c, m, n));
}

template <class Number>
void transpose(Device& device, int m, int n, const Array<Number>& a, Array<Number>& b) {
    const Call call = std::is_same_v<Number, float> ? CALL(transpose, transpose_single, m, n)
                                                    : CALL(transpose, transpose_double, m, n);
    run(device, call, m, n, handle(a, m, n), handle(b, n, m));
}

template <class Number>
void axpy(Device& device, int n, Number alpha, const Array<Number>& x, Array<Number>& y) {
    run(device, axpy_call<Number>(n), n, alpha, handle(x, 1, n), handle(y, 1, n));
}

#define MATRIX_ROUTINES(Number)                                                                  \
    template void gemm(Device&, int, int, int, Number, const Array<Number>&, const Array<Number>&, \
                       Number, Array<Number>&);                                                  \
    template void transpose(Device&, int, int, const Array<Number>&, Array<Number>&)
#define VECTOR_ROUTINES(Number) \
    template void axpy(Device&, int, Number, const Array<Number>&, Array<Number>&)

MATRIX_ROUTINES(float);
MATRIX_ROUTINES(double);
VECTOR_ROUTINES(Half);
VECTOR_ROUTINES(float);
VECTOR_ROUTINES(double);
VECTOR_ROUTINES(std::complex<float>);
VECTOR_ROUTINES(std::complex<double>);

#ifndef TINYBLAS_HAS_OPENCL
std::unique_ptr<Device> Device::opencl() { return nullptr; }
#endif

}  // namespace tinyblas
