#include "saxpy.h"

int main() {
  const std::vector<float> expected = {12, 24, 36};
  return saxpy(2, {1, 2, 3}, {10, 20, 30}) == expected ? 0 : 1;
}
