#pragma once

#include <string>
#include <vector>

// The name of the first GPU. Throws std::runtime_error if there is none.
std::string gpu_name();

// The squares of 1 to count, computed on the GPU. Throws std::runtime_error if CUDA fails.
std::vector<int> squares(int count);
