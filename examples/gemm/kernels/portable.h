// Lets one kernel be both CUDA and OpenCL C, in the precision that PRECISION names.
#pragma once

#ifdef __OPENCL_VERSION__
#define KERNEL(threads, blocks) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define ANY_SIZE_KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define THREAD_INDEX ((int)get_local_id(0))
#define THREAD_COUNT ((int)get_local_size(0))
#define BLOCK_X ((int)get_group_id(0))
#define BLOCK_Y ((int)get_group_id(1))
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#if PRECISION == 16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#elif PRECISION == 64 || PRECISION == 6464
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#else
#define KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)
#define ANY_SIZE_KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define THREAD_INDEX ((int)threadIdx.x)
#define THREAD_COUNT ((int)blockDim.x)
#define BLOCK_X ((int)blockIdx.x)
#define BLOCK_Y ((int)blockIdx.y)
#define SYNCHRONIZE() __syncthreads()
#if PRECISION == 16
#include <cuda_fp16.h>
#endif
#endif

#define UNROLL _Pragma("unroll")

#if PRECISION == 16
typedef half number;
#elif PRECISION == 32
typedef float number;
#elif PRECISION == 64
typedef double number;
#elif PRECISION == 3232
typedef float2 number;
#elif PRECISION == 6464
typedef double2 number;
#endif

// a * b + c
FUNCTION number multiply_add(number a, number b, number c) {
#if PRECISION > 64
    c.x += a.x * b.x - a.y * b.y;
    c.y += a.x * b.y + a.y * b.x;
    return c;
#else
    return a * b + c;
#endif
}

#ifdef VECTOR
// Neighbouring numbers that move in one access.
typedef struct __attribute__((aligned(sizeof(number) * VECTOR))) {
    number at[VECTOR];
} pack;
#endif
