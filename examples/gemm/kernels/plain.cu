// The plainest kernels for each routine, one thread an element. The tuner checks against them.
#include "portable.h"

#define ELEMENT (BLOCK_X * THREAD_COUNT + THREAD_INDEX)

ANY_SIZE_KERNEL plain_axpy(int n, number alpha, GLOBAL const number* x, GLOBAL number* y) {
    if (ELEMENT < n) y[ELEMENT] = multiply_add(alpha, x[ELEMENT], y[ELEMENT]);
}

ANY_SIZE_KERNEL plain_transpose(int m, int n, GLOBAL const number* a, GLOBAL number* b) {
    if (ELEMENT < m * n) b[ELEMENT % n * m + ELEMENT / n] = a[ELEMENT];
}

#if PRECISION == 32 || PRECISION == 64
ANY_SIZE_KERNEL plain_gemm(int m, int n, int k, number alpha, GLOBAL const number* a,
                           GLOBAL const number* b, number beta, GLOBAL number* c) {
    if (ELEMENT >= m * n) return;
    number sum = 0;
    for (int i = 0; i < k; i++) sum += a[ELEMENT / n * k + i] * b[i * n + ELEMENT % n];
    c[ELEMENT] = alpha * sum + beta * c[ELEMENT];
}
#endif
