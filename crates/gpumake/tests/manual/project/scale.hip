#include <hip/hip_runtime.h>

__global__ void scale(float *x, float factor) { x[threadIdx.x] *= factor; }

int main() {
    float *x;
    if (hipMalloc(&x, 256 * sizeof *x) != hipSuccess) return 1;
    scale<<<1, 256>>>(x, 2);
    return hipDeviceSynchronize();
}
