// y += alpha x. CUDA and OpenCL C. Each thread takes WORK packs, a block apart.
#include "portable.h"

ANY_SIZE_KERNEL axpy(int n, number alpha, GLOBAL const number* __restrict x, GLOBAL number* __restrict y) {
    UNROLL for (int i = 0; i < WORK; i++) {
        const int first = ((BLOCK_X * WORK + i) * THREAD_COUNT + THREAD_INDEX) * VECTOR;
        if (first + VECTOR <= n) {
            const pack from = *(GLOBAL const pack*)(x + first);
            pack to = *(GLOBAL pack*)(y + first);
            UNROLL for (int j = 0; j < VECTOR; j++) to.at[j] = multiply_add(alpha, from.at[j], to.at[j]);
            *(GLOBAL pack*)(y + first) = to;
        } else {
            for (int j = first; j < n; j++) y[j] = multiply_add(alpha, x[j], y[j]);
        }
    }
}
