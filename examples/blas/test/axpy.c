#include <cblas.h>
#include <miniblas/miniblas.h>

#include "compare.h"

int main(void) {
  real x[] = {1, 2, 3}, y[] = {4, 5, 6}, expected[] = {4, 5, 6};
  REFERENCE(axpy)(3, 7, x, 1, expected, 1);
  return compare(miniblas_axpy(PRECISION, 3, 7, x, y), y, expected, sizeof y);
}
