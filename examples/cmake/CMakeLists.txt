cmake_minimum_required(VERSION 3.20)
project(example LANGUAGES CXX)

# A project can as well commit the module: gpumake cmake-module > cmake/Gpumake.cmake
find_program(GPUMAKE_EXECUTABLE gpumake REQUIRED)
execute_process(COMMAND "${GPUMAKE_EXECUTABLE}" cmake-module
  OUTPUT_FILE "${PROJECT_BINARY_DIR}/Gpumake.cmake" COMMAND_ERROR_IS_FATAL ANY)
include("${PROJECT_BINARY_DIR}/Gpumake.cmake")

gpumake_enable_launcher()
gpumake_cuda_host_flags()

# PTX is compiled for one architecture, so this target comes before the list's flags, in a folder
# of its own.
add_subdirectory(ptx)

set(ARCHS Auto CACHE STRING "The GPUs to build for, such as 80,90")
set_cuda_arch_flags("${ARCHS}")

add_executable(squares)
target_cuda_sources(squares PRIVATE squares.cu)
target_cuda_flags(squares --use_fast_math)
target_cuda_cflags(squares -Wall -DCOUNT=8)

add_executable(show_ptx show_ptx.cpp)
EmbedPTX(OUTPUT_HEADER_FILE kernels.h INPUT_TARGET kernels OUTPUT_TARGETS show_ptx)
