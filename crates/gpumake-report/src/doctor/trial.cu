// The program by which `gpumake doctor` proves a toolchain.
#include <cstdio>

__global__ void answer(int *result) { *result = 42; }

// With no argument it only starts, which needs no GPU.
int main(int argc, char **) {
    if (argc == 1) return 0;
    int *on_device = nullptr, result = 0;
    cudaError_t status = cudaMalloc(&on_device, sizeof result);
    if (status == cudaSuccess) {
        answer<<<1, 1>>>(on_device);
        status = cudaGetLastError();
    }
    if (status == cudaSuccess) {
        status = cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost);
    }
    if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return result == 42 ? 0 : 1;
}
