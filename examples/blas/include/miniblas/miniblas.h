#pragma once

#include <stddef.h>

#include "miniblas/version.h"
#include "miniblas_export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arrays hold floats if precision is 32, and doubles if it is 64. Each routine runs on the first
   OpenCL device, and gives 0 or OpenCL's error code. */

/* y = alpha * x + y */
MINIBLAS_API int miniblas_axpy(int precision, size_t count, double alpha, const void* x, void* y);

/* x = alpha * x */
MINIBLAS_API int miniblas_scal(int precision, size_t count, double alpha, void* x);

#ifdef __cplusplus
}
#endif
