#include <cstdio>
#include <exception>

#include "squares.h"

int main() {
  try {
    std::printf("Hello from %s:", gpu_name().c_str());
  } catch (const std::exception& error) {
    std::printf("Hello from the host. There is no GPU to run the kernel on: %s\n", error.what());
    return 0;
  }
  for (const int value : squares(8)) std::printf(" %d", value);
  std::printf("\n");
}
