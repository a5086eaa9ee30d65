#include <miniblas/miniblas.h>
#include <stdio.h>

int main(void) {
  float x[] = {1, 2, 3}, y[] = {10, 20, 30};
  const int status = miniblas_axpy(32, 3, 2, x, y);
  if (status != 0) {
    fprintf(stderr, "OpenCL error %d\n", status);
    return 1;
  }
  printf("miniblas %s: %g %g %g\n", MINIBLAS_VERSION, y[0], y[1], y[2]);
}
