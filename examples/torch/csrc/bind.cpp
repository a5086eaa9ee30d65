#include <torch/extension.h>

at::Tensor swiglu(const at::Tensor& gate, const at::Tensor& up);

TORCH_LIBRARY(swiglu, library) { library.def("swiglu(Tensor gate, Tensor up) -> Tensor"); }

TORCH_LIBRARY_IMPL(swiglu, CUDA, library) { library.impl("swiglu", swiglu); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("swiglu", swiglu); }
