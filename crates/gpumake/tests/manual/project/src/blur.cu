__global__ void blur(float* x) { x[threadIdx.x] /= 2; }
