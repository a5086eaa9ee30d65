#include "blas.h"

int blas_status() { return 0; }
