#pragma once

#include <vector>

// Throws std::runtime_error if CUDA fails.
std::vector<float> softmax(const std::vector<float>& values);
