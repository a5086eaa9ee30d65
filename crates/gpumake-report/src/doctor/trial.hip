// With an argument, runs a kernel and checks its result. Without one, only starts.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void answer(int *result) { *result = 42; }

int main(int count, char **) {
    if (count == 1) return 0;
    int *on_device = nullptr, result = 0;
    hipError_t status = hipMalloc(&on_device, sizeof result);
    if (status == hipSuccess) {
        answer<<<1, 1>>>(on_device);
        status = hipGetLastError();
    }
    if (status == hipSuccess) {
        status = hipMemcpy(&result, on_device, sizeof result, hipMemcpyDeviceToHost);
    }
    if (result == 42) return 0;
    std::fprintf(stderr, "the kernel gave %d: %s\n", result, hipGetErrorString(status));
    return 1;
}
