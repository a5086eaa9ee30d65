// Kernels that between them use every resource that `gpumake kernels` reports.

__constant__ float table[100];

struct Mixed {
    double values[5];
    char tag;
};

struct Huge {
    char bytes[5000];
};

extern "C" __global__ void plain(float* out, int index, char offset, Mixed mixed) {
    out[threadIdx.x] = table[index] + offset + mixed.values[1];
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
extern "C" __global__ void huge_parameter(int index, Huge huge, char* out) {
    *out = huge.bytes[index];
}
#endif

template <int N>
__global__ void __launch_bounds__(128) tile(float* data) {
    __shared__ float staged[N];
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = staged[N - 1 - threadIdx.x];
}
template __global__ void tile<10000>(float*);

// Keeps N values alive through a loop, which takes more registers than the launch bounds leave.
template <class T, int N>
__device__ __forceinline__ void churn(T* data, int rounds) {
    T live[N];
#pragma unroll
    for (int i = 0; i < N; i++) live[i] = data[i * rounds + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < N; i++) live[i] = live[i] * live[(i + 7) % N] + data[round];
    }
#pragma unroll
    for (int i = 0; i < N; i++) data[i * rounds + threadIdx.x] = live[i];
}

__global__ void __launch_bounds__(1024, 1) spill_floats(float* data, int rounds) {
    churn<float, 44>(data, rounds);
}

__global__ void __launch_bounds__(1024, 1) spill_doubles(double* data, int rounds) {
    churn<double, 32>(data, rounds);
}

__global__ void many_registers(float* data, int rounds) { churn<float, 40>(data, rounds); }

__device__ __noinline__ void callee(float* data, int rounds) { churn<float, 44>(data, rounds); }

__global__ void __launch_bounds__(1024, 1) caller(float* data, int rounds) {
    float kept = data[3];
    callee(data, rounds);
    data[0] = kept;
}

__global__ void barriers(int* data) {
    data[0] = 1;
    asm volatile("bar.sync 6, 32;");
    data[1] = 2;
}

static __global__ void private_stack(int* data, int index) {
    volatile int local[50];
    for (int i = 0; i < index; i++) local[i] = data[i];
    *data = local[index];
}

namespace {
__global__ void anonymous(double* data) {
    extern __shared__ double dynamic[];
    dynamic[threadIdx.x] = sin(*data);
    __syncthreads();
    *data = dynamic[3];
}
}  // namespace

void launch_private_kernels() {
    private_stack<<<1, 1>>>(nullptr, 0);
    anonymous<<<1, 1>>>(nullptr);
}
