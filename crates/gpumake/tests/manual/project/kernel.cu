__global__ void gemm(float* x) { x[threadIdx.x] *= 2; }
