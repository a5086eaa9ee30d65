#include "answer.h"

extern "C" __global__ void fill(char step, int *values) { *values = ANSWER * STEP * step; }
