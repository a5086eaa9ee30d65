// CLBlast's C++ samples include Khronos's retired cl.hpp. Its successor serves them as well.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#include <CL/opencl.hpp>
