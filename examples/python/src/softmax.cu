#include "softmax.h"

#include <cmath>
#include <memory>
#include <stdexcept>

namespace {

constexpr int THREADS = 256;

// Combines one value from each thread of the block, and gives the result to all of them.
template <class Combine>
__device__ float reduce(float value, Combine combine) {
  __shared__ float values[THREADS];
  values[threadIdx.x] = value;
  __syncthreads();
  for (int half = THREADS / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) values[threadIdx.x] = combine(values[threadIdx.x], values[threadIdx.x + half]);
    __syncthreads();
  }
  const float result = values[0];
  __syncthreads();
  return result;
}

__global__ void softmax_kernel(size_t count, float* x) {
  float largest = -INFINITY, sum = 0;
  for (size_t i = threadIdx.x; i < count; i += THREADS) largest = fmaxf(largest, x[i]);
  largest = reduce(largest, [](float a, float b) { return fmaxf(a, b); });
  for (size_t i = threadIdx.x; i < count; i += THREADS) sum += x[i] = expf(x[i] - largest);
  sum = reduce(sum, [](float a, float b) { return a + b; });
  for (size_t i = threadIdx.x; i < count; i += THREADS) x[i] /= sum;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

std::vector<float> softmax(const std::vector<float>& values) {
  const size_t bytes = values.size() * sizeof(float);
  float* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  const std::unique_ptr<float, cudaError_t (*)(void*)> x(memory, cudaFree);
  check(cudaMemcpy(x.get(), values.data(), bytes, cudaMemcpyHostToDevice));
  softmax_kernel<<<1, THREADS>>>(values.size(), x.get());
  check(cudaGetLastError());
  std::vector<float> result(values.size());
  check(cudaMemcpy(result.data(), x.get(), bytes, cudaMemcpyDeviceToHost));
  return result;
}
