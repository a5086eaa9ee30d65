#include <cblas.h>
#include <miniblas/miniblas.h>

#include "compare.h"

int main(void) {
  real x[] = {1, 2, 3}, expected[] = {1, 2, 3};
  REFERENCE(scal)(3, 7, expected, 1);
  return compare(miniblas_scal(PRECISION, 3, 7, x), x, expected, sizeof x);
}
