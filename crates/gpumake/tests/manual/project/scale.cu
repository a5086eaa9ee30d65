__global__ void scale(int n, float factor, const float* x, float* y) {
  const int first = blockIdx.x * THREADS * WORK + threadIdx.x;
  for (int step = 0; step < WORK; ++step) {
    const int i = first + step * THREADS;
    if (i < n) y[i] = factor * x[i];
  }
}
