// Squares some numbers on the GPU, with a device lambda.
#include <cstdio>

template <typename Function> __global__ void tabulate(int *values, Function function) {
    values[threadIdx.x] = function(threadIdx.x);
}

int main() {
    int *values = nullptr;
    cudaError_t status = cudaMallocManaged(&values, COUNT * sizeof *values);
    if (status == cudaSuccess) {
        tabulate<<<1, COUNT>>>(values, [] __device__(int index) { return index * index; });
        status = cudaGetLastError();
    }
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 1;
    }
    for (int index = 0; index < COUNT; ++index) std::printf("%d\n", values[index]);
}
