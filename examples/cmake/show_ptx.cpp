// Prints the embedded PTX, which a real program would hand to cuModuleLoadData or OptiX.
#include <cstdio>

#include "kernels.h"

int main() { return std::fwrite(scale, 1, scale_size, stdout) == scale_size ? 0 : 1; }
