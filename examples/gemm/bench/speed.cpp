// Times the single-precision routines on each kind of device, and cuBLAS beside them.
// Usage: speed [SIDE]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include "tinyblas.h"

#ifdef HAS_CUBLAS
#include <cublas_v2.h>
#endif

namespace {

using tinyblas::Array;
using tinyblas::Device;

// The median seconds of a call, from batches that are long beside the wait at their end.
template <class Work>
double seconds(Device& device, Work work) {
    const auto batch = [&](int calls) {
        const auto began = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; call++) work();
        device.finish();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / calls;
    };
    batch(1);
    const int calls = static_cast<int>(std::ceil(0.03 / batch(1)));
    double times[5];
    for (double& time : times) time = batch(calls);
    std::sort(std::begin(times), std::end(times));
    return times[2];
}

void report(const char* name, const char* routine, double time, double work, const char* unit) {
    std::printf("%-7s %-10s %10.4f ms %9.1f %s\n", name, routine, time * 1e3, work / time / 1e9, unit);
}

Array<float> random_matrix(Device& device, int side) {
    static std::mt19937 generator;
    std::vector<float> values(static_cast<std::size_t>(side) * side);
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
    return device.upload(values);
}

void time_routines(const char* name, Device& device, int side) {
    std::printf("single precision, %d x %d, on %s\n", side, side, device.name().c_str());
    const auto a = random_matrix(device, side), b = random_matrix(device, side);
    auto c = random_matrix(device, side);
    const double bytes = a.length * sizeof(float);
    const auto gemm = [&] { tinyblas::gemm(device, side, side, side, 1.5f, a, b, 0.5f, c); };
    const auto transpose = [&] { tinyblas::transpose(device, side, side, a, c); };
    const auto axpy = [&] { tinyblas::axpy(device, side * side, 1.5f, a, c); };
    report(name, "gemm", seconds(device, gemm), 2.0 * a.length * side, "GFLOP/s");
    report(name, "transpose", seconds(device, transpose), 2 * bytes, "GB/s");
    report(name, "axpy", seconds(device, axpy), 3 * bytes, "GB/s");
}

#ifdef HAS_CUBLAS
void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

// In its default mode, cuBLAS keeps single precision off the tensor cores.
void time_cublas(Device& device, int side) {
    const auto a = random_matrix(device, side), b = random_matrix(device, side);
    auto theirs = random_matrix(device, side), ours = device.upload(device.download(theirs));
    const float alpha = 1.5f, beta = 0.5f;
    const auto at = [](const Array<float>& array) { return static_cast<float*>(array.memory.get()); };
    cublasHandle_t cublas;
    check(cublasCreate(&cublas));
    // cuBLAS is column-major, so the operands change places.
    const auto gemm = [&] {
        check(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &alpha, at(b), side, at(a), side, &beta, at(theirs), side));
    };
    gemm();
    tinyblas::gemm(device, side, side, side, alpha, a, b, beta, ours);
    const auto expected = device.download(theirs), found = device.download(ours);
    const auto agree = [](float left, float right) { return std::abs(left - right) < 5e-3; };
    if (!std::equal(expected.begin(), expected.end(), found.begin(), agree))
        throw std::runtime_error("the product differs from that of cuBLAS");
    report("cublas", "gemm", seconds(device, gemm), 2.0 * a.length * side, "GFLOP/s");
    check(cublasDestroy(cublas));
}
#endif

}  // namespace

int main(int count, char** arguments) {
    const int wanted = count > 1 ? std::atoi(arguments[1]) : 0;
    if (count > 1 && (wanted < 1 || wanted > 1 << 15)) {
        std::fputs("the side is from 1 to 32768\n", stderr);
        return 2;
    }
    const auto side = [&](const Device& device) { return wanted ? wanted : device.is_processor() ? 512 : 4096; };
    const auto cuda = Device::cuda(), opencl = Device::opencl();
    if (cuda) time_routines("cuda", *cuda, side(*cuda));
#ifdef HAS_CUBLAS
    if (cuda) time_cublas(*cuda, side(*cuda));
#endif
    if (opencl) time_routines("opencl", *opencl, side(*opencl));
    constexpr int SKIPPED = 77;
    return cuda || opencl ? 0 : SKIPPED;
}
