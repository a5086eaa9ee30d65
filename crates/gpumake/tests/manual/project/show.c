#include <stdio.h>

#include "kernels.h"

// Pass kernels_kernel to cuModuleLoadData.
int main(void) { printf("%zu bytes\n", kernels_kernel_size); }
