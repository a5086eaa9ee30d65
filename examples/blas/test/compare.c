#include "compare.h"

#include <stdio.h>
#include <string.h>

int compare(int status, const void* actual, const void* expected, size_t bytes) {
  if (status == 0 && memcmp(actual, expected, bytes) == 0) return 0;
  fprintf(stderr, "the result differs from the CPU's; the OpenCL status is %d\n", status);
  return 1;
}
