#include "saxpy.h"

#include <memory>
#include <stdexcept>

namespace {

__global__ void saxpy_kernel(size_t count, float a, const float* x, float* y) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using DeviceArray = std::unique_ptr<float, cudaError_t (*)(void*)>;

DeviceArray upload(const std::vector<float>& values) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  DeviceArray array(memory, cudaFree);
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return array;
}

}  // namespace

std::vector<float> saxpy(float a, const std::vector<float>& x, const std::vector<float>& y) {
  if (x.size() != y.size()) throw std::runtime_error("x and y differ in length");
  const DeviceArray device_x = upload(x), device_y = upload(y);
  saxpy_kernel<<<x.size() / 256 + 1, 256>>>(x.size(), a, device_x.get(), device_y.get());
  check(cudaGetLastError());
  std::vector<float> result(y.size());
  check(cudaMemcpy(result.data(), device_y.get(), y.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return result;
}
