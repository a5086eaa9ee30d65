// Compares every routine with a CPU BLAS, on whole tiles and on ragged edges.
// Usage: against_cblas cuda|opencl
#include <cblas.h>

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <string>

#include "tinyblas.h"

namespace {

using tinyblas::Device;

constexpr int SKIPPED = 77;
int failures = 0;

template <class Number>
std::vector<Number> random_numbers(int count) {
    static std::mt19937 generator;
    std::uniform_real_distribution<double> spread(-1, 1);
    std::vector<Number> numbers(count);
    for (Number& number : numbers) {
        number = spread(generator);
        if constexpr (!std::is_floating_point_v<Number>) number.imag(spread(generator));
    }
    return numbers;
}

template <class Number>
void compare(const char* routine, const std::vector<Number>& found, const std::vector<Number>& expected) {
    const auto tolerance = 1000 * std::numeric_limits<decltype(std::abs(Number()))>::epsilon();
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < expected.size(); i++)
        wrong += !(std::abs(found[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])));
    std::printf("%s, %zu-byte numbers: %zu of %zu wrong\n", routine, sizeof(Number), wrong, expected.size());
    failures += wrong > 0;
}

template <class Number, class Gemm>
void test_matrices(Device& device, Gemm cblas_gemm, int m, int n, int k, Number beta) {
    const auto a = random_numbers<Number>(m * k), b = random_numbers<Number>(k * n);
    auto c = beta == 0 ? std::vector<Number>(m * n, NAN) : random_numbers<Number>(m * n);
    auto product = device.upload(c);
    tinyblas::gemm<Number>(device, m, n, k, 1.5, device.upload(a), device.upload(b), beta, product);
    cblas_gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1.5, a.data(), k, b.data(), n, beta, c.data(), n);
    compare("gemm", device.download(product), c);

    // The transpose of A, times the identity.
    std::vector<Number> identity(m * m), expected(k * m);
    for (int i = 0; i < m; i++) identity[i * m + i] = 1;
    auto turned = device.upload(expected);
    tinyblas::transpose(device, m, k, device.upload(a), turned);
    cblas_gemm(CblasRowMajor, CblasTrans, CblasNoTrans, k, m, m, 1, a.data(), k, identity.data(), m, 0, expected.data(), m);
    compare("transpose", device.download(turned), expected);
}

template <class Number, class Axpy>
void test_axpy(Device& device, Axpy cblas_axpy, int n) {
    const Number alpha = random_numbers<Number>(1)[0];
    const auto x = random_numbers<Number>(n);
    auto y = random_numbers<Number>(n);
    auto sum = device.upload(y);
    tinyblas::axpy(device, n, alpha, device.upload(x), sum);
    if constexpr (std::is_floating_point_v<Number>) cblas_axpy(n, alpha, x.data(), 1, y.data(), 1);
    else cblas_axpy(n, &alpha, x.data(), 1, y.data(), 1);
    compare("axpy", device.download(sum), y);
}

// BLAS has no half precision. Whole numbers up to 2048 are exact in both, so floats stand in.
void test_half_axpy(Device& device, int n) {
    const auto to_half = [](float whole) {
        int exponent;
        const int mantissa = static_cast<int>(std::frexp(whole, &exponent) * 2048) - 1024;
        return tinyblas::Half{static_cast<std::uint16_t>((exponent + 14) << 10 | mantissa)};
    };
    const auto to_float = [](tinyblas::Half half) { return std::ldexp(1024.f + (half.bits & 1023), (half.bits >> 10) - 25); };
    std::vector<float> x, y, found;
    std::vector<tinyblas::Half> half_x, half_y;
    for (int i = 0; i < n; i++) {
        half_x.push_back(to_half(x.emplace_back(1 + i % 101)));
        half_y.push_back(to_half(y.emplace_back(1 + i % 997)));
    }
    auto sum = device.upload(half_y);
    tinyblas::axpy(device, n, to_half(3), device.upload(half_x), sum);
    cblas_saxpy(n, 3, x.data(), 1, y.data(), 1);
    for (const tinyblas::Half half : device.download(sum)) found.push_back(to_float(half));
    compare("half axpy", found, y);
}

}  // namespace

int main(int count, char** arguments) {
    const auto device = count > 1 && arguments[1] == std::string("cuda") ? Device::cuda() : Device::opencl();
    if (!device) {
        std::puts("there is no such device");
        return SKIPPED;
    }
    const int shapes[][3] = {{256, 256, 64}, {300, 261, 77}, {260, 264, 32}, {1, 1, 1}};
    for (const auto& [m, n, k] : shapes) {
        for (const double beta : {0.5, 0.0}) {
            test_matrices<float>(*device, cblas_sgemm, m, n, k, beta);
            test_matrices<double>(*device, cblas_dgemm, m, n, k, beta);
        }
    }
    for (const int n : {1, 100003}) {
        test_axpy<float>(*device, cblas_saxpy, n);
        test_axpy<double>(*device, cblas_daxpy, n);
        test_axpy<std::complex<float>>(*device, cblas_caxpy, n);
        test_axpy<std::complex<double>>(*device, cblas_zaxpy, n);
        if (device->has_half()) test_half_axpy(*device, n);
        else std::puts("half axpy: skipped, as the device has no half precision");
    }
    return failures > 0;
}
