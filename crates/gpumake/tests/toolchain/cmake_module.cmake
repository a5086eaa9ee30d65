cmake_minimum_required(VERSION 3.20)
project(test CXX CUDA)
include(./Gpumake.cmake)

set_cuda_arch_flags(8.6)
get_cuda_flags_from_cxx_flags(translated [['-DPAIR=Pair<int, float>']])
string(APPEND CMAKE_CUDA_FLAGS " ${translated}")
set(CUDA_EXTRA_INCLUDE_DIRECTORIES contrib)

add_library(kernels OBJECT)
set_target_properties(kernels PROPERTIES CUDA_PTX_COMPILATION ON)
target_cuda_sources(kernels PRIVATE k.cu)
target_cuda_flags(kernels -D ONE=1 -D TWO=2 $<$<BOOL:OFF>:--no-such-flag>)
target_cuda_cflags(kernels [[-DTEXT="a, b"]] -flto $<$<BOOL:ON>:-DTHREE=3> $<$<BOOL:OFF>:-fno-such-flag>)

add_executable(first main.cpp)
add_subdirectory(consumer)
EmbedPTX(OUTPUT_HEADER_FILE generated/ptx.h INPUT_TARGET kernels OUTPUT_TARGETS first second)
