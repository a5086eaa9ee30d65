#include "squares.h"

#include <memory>
#include <stdexcept>

__global__ void square(int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = (i + 1) * (i + 1);
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::string gpu_name() {
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

std::vector<int> squares(int count) {
  int* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(int)));
  const std::unique_ptr<int, cudaError_t (*)(void*)> owner(memory, cudaFree);

  square<<<count / 256 + 1, 256>>>(memory, count);
  check(cudaGetLastError());

  std::vector<int> values(count);
  check(cudaMemcpy(values.data(), memory, count * sizeof(int), cudaMemcpyDeviceToHost));
  return values;
}
