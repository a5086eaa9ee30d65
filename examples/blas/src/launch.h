#pragma once

#include <cstddef>

// Runs the kernel `routine` of an OpenCL source over `result` and, unless it is null, `input`.
int launch(const unsigned char* source, int precision, size_t count, double alpha, void* result,
           const void* input);
