#include "real.h"

kernel void routine(real alpha, global real* y, global const real* x) {
  const size_t i = get_global_id(0);
  y[i] += alpha * x[i];
}
