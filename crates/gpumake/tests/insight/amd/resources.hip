// One kernel for each resource.
#define THREAD __builtin_amdgcn_workitem_id_x()

template <int N> __global__ void tile(float* data) {
    __shared__ float staged[N];
    staged[THREAD] = data[THREAD];
    __builtin_amdgcn_s_barrier();
    data[THREAD] = staged[N - 1 - THREAD];
}
template __global__ void tile<10000>(float*);

__global__ void local_array(int* data) {
    volatile int local[50];
    local[data[0]] = 1;
    data[THREAD] = local[data[1]];
}

__global__ __attribute__((amdgpu_num_vgpr(24))) void spill_vectors(volatile float* data) {
    float held[70];
#pragma unroll
    for (int i = 0; i < 70; i++) held[i] = data[THREAD + i];
#pragma unroll
    for (int i = 0; i < 70; i++) data[THREAD + i] = held[69 - i];
}

__global__ void spill_scalars() {
    int held[120];
#pragma unroll
    for (int i = 0; i < 120; i++) asm volatile("s_mov_b32 %0, 1" : "=s"(held[i]));
#pragma unroll
    for (int i = 0; i < 120; i++) asm volatile("" : : "s"(held[i]));
}

extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, 128))) void accumulate() {
    asm volatile("" : : : "v41");
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)
    asm volatile("" : : : "a63");
#endif
}

__global__ void indirect(void (*function)()) { function(); }
