// Kernels that share variables of each kind. The argument picks a fault to end with.
#include <cassert>
#include <cstdio>
#include <string>

__device__ int total;
__constant__ int factor;
__managed__ int offset;

__device__ __noinline__ int scaled(int x) { return x * factor; }
__global__ void add() { atomicAdd(&total, scaled(threadIdx.x) + 1); }
__global__ void shift() { offset += total / 2; }
__global__ void show() { printf("total %d, offset %d\n", total, scaled(offset)); }
__global__ void check(int limit) { assert(total < limit); }
__global__ void overrun(int* x) {
    x[threadIdx.x + 64] = total;
}
// Makes each of the others a small share of the code, so that ptxas assembles it alone.
template <int N> __global__ void ballast(int* x) {
#pragma unroll
    for (int i = 0; i < 64; i++) x[i] += x[x[i] > N ? i : 0] + total;
}

int main(int count, char** arguments) {
    const std::string fault = count > 1 ? arguments[1] : "";
    int *x, three = 3;
    cudaMalloc(&x, 64 * sizeof *x);
    cudaMemset(x, 0, 64 * sizeof *x);
    cudaMemcpyToSymbol(factor, &three, sizeof three);
    offset = 5;
    for (auto kernel : {ballast<1>, ballast<2>, ballast<3>, ballast<4>, ballast<5>, ballast<6>})
        kernel<<<1, 1>>>(x);
    add<<<1, 64>>>();
    shift<<<1, 1>>>();
    show<<<1, 1>>>();
    check<<<1, 1>>>(fault == "assert" ? 0 : 1 << 30);
    if (fault == "overrun") overrun<<<1, 1>>>(x);
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
