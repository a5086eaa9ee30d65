#include <miniblas/miniblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int count, char** arguments) {
  if (count != 3) {
    fprintf(stderr, "usage: bench_axpy PRECISION SIZE\n");
    return 2;
  }
  const int precision = atoi(arguments[1]);
  const size_t size = strtoul(arguments[2], NULL, 10);
  void *x = calloc(size, sizeof(double)), *y = calloc(size, sizeof(double));
  const double start = seconds();
  const int status = miniblas_axpy(precision, size, 2, x, y);
  printf("axpy of %zu elements of %d bits: %.1f ms\n", size, precision, (seconds() - start) * 1e3);
  free(x);
  free(y);
  return status != 0;
}
