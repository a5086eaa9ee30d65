// The smallest useful PyTorch extension. Nearly all of its compile goes to PyTorch's headers.
#include <torch/extension.h>

namespace {

template <class T> __global__ void scale(T* x, T factor, int64_t n) {
    const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
    if (i < n) x[i] = x[i] * factor;
}

struct Options {
    int threads = 256;
};

}  // namespace

void scale_in_place(torch::Tensor x, double factor) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be a contiguous tensor on a GPU");
    const int threads = Options{}.threads, blocks = (x.numel() + threads - 1) / threads;
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "scale", [&] {
        scale<scalar_t><<<blocks, threads>>>(x.data_ptr<scalar_t>(), factor, x.numel());
    });
}

PYBIND11_MODULE(extension, module) { module.def("scale_", &scale_in_place); }
