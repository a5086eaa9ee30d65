add_library(kernels OBJECT scale.cu)
set_target_properties(kernels PROPERTIES CUDA_PTX_COMPILATION ON)
