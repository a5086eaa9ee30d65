#include "real.h"

kernel void routine(real alpha, global real* x) { x[get_global_id(0)] *= alpha; }
