#pragma once

#include <stddef.h>

#if PRECISION == 64
typedef double real;
#define REFERENCE(routine) cblas_d##routine
#else
typedef float real;
#define REFERENCE(routine) cblas_s##routine
#endif

/* The test's exit status. The tests use small whole numbers, so results are exact. */
int compare(int status, const void* actual, const void* expected, size_t bytes);
