#include "kernels.h"
#include "launch.h"
#include "miniblas/miniblas.h"

int miniblas_axpy(int precision, size_t count, double alpha, const void* x, void* y) {
  return launch(kernels_axpy, precision, count, alpha, y, x);
}

int miniblas_scal(int precision, size_t count, double alpha, void* x) {
  return launch(kernels_scal, precision, count, alpha, x, nullptr);
}
