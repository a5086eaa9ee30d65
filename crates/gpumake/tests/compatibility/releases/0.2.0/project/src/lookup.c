#include <stdio.h>

#include "multiply.h"

int main(int count, char** words) {
  gpumake_device device;
  if (count != 4) return 2;
  snprintf(device.vendor, sizeof device.vendor, "%s", words[1]);
  snprintf(device.architecture, sizeof device.architecture, "%s", words[2]);
  snprintf(device.name, sizeof device.name, "%s", words[3]);
  printf("%d", (int)multiply_lookup(&device, 64)->FACTOR_);
}
