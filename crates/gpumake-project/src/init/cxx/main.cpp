#include <cstdio>
#include <exception>

#include "saxpy.h"

int main() {
  try {
    for (const float value : saxpy(2, {1, 2, 3}, {10, 20, 30})) std::printf("%g\n", value);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "the kernel did not run: %s\n", error.what());
    return 1;
  }
}
