// A file whose compile is nearly all parsing of CUDA's own headers.
#include <cstdio>
#include <vector>

__global__ void axpy(float a, const float* x, float* y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

struct Launch {
    int blocks, threads;
};

std::vector<float> run(const Launch& launch, const float* x, float* y, int n) {
    axpy<<<launch.blocks, launch.threads>>>(2.0f, x, y, n);
    std::vector<float> result(n);
    if (cudaMemcpy(result.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost) != cudaSuccess) {
        std::fprintf(stderr, "the copy failed\n");
    }
    return result;
}
