#ifndef TILE
#define TILE 32
#endif

extern "C" __global__ void scale(float* x) {
  __shared__ float tile[TILE];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = 2 * tile[TILE - 1 - threadIdx.x];
}
