// One call of a kernel, in terms that either kind of device can launch.
#pragma once

#include <functional>
#include <vector>

#include "tinyblas.h"

// Any tuned kernel's header declares gpumake_device and gpumake_launch.
#include "axpy_single_opencl.h"

namespace tinyblas {

// Points at a scalar, or at an array's handle.
struct Argument {
    const void* value;
    std::size_t bytes;
};

// What an OpenCL device compiles the source with, and how it launches the result.
struct Choice {
    const char* options;
    gpumake_launch launch;
};

struct Call {
    const char* function;
    const void* fatbin;
    const void* source;
    std::function<gpumake_launch(int ptx_version)> cuda_launch;
    std::function<Choice(const gpumake_device&)> opencl_choice;
    std::vector<Argument> arguments;
};

}  // namespace tinyblas
