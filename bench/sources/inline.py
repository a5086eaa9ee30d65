"""Builds a small operator with `load_inline` in the given folder, and prints how long that took."""

import importlib
import sys
import time

CUDA = """
__global__ void twice_kernel(int64_t count, float* values) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= 2;
}

void twice(at::Tensor values) {
  twice_kernel<<<values.numel() / 256 + 1, 256>>>(values.numel(), values.data_ptr<float>());
}
"""

extension = importlib.import_module("torch.utils.cpp_extension")
started = time.perf_counter()
extension.load_inline(
    "twice",
    cpp_sources="void twice(at::Tensor values);",
    cuda_sources=CUDA,
    functions=["twice"],
    build_directory=sys.argv[1],
)
print(time.perf_counter() - started)
