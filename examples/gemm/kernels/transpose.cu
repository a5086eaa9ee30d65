// B = the transpose of the row-major m x n matrix A. CUDA and OpenCL C.
//
// A block turns one square tile in shared memory, STRIPE rows at a time, so that both its reads
// and its writes run along rows.
#include "portable.h"

KERNEL(TILE * STRIPE, 1)
transpose(int m, int n, GLOBAL const number* __restrict a, GLOBAL number* __restrict b) {
    SHARED number tile[TILE][TILE + PADDING];
    const int x = THREAD_INDEX % TILE, top = BLOCK_Y * TILE, left = BLOCK_X * TILE;

    UNROLL for (int i = 0; i < TILE / STRIPE; i++) {
        const int y = THREAD_INDEX / TILE + i * STRIPE;
        if (top + y < m && left + x < n) tile[y][x] = a[(top + y) * n + left + x];
    }
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < TILE / STRIPE; i++) {
        const int y = THREAD_INDEX / TILE + i * STRIPE;
        if (left + y < n && top + x < m) b[(left + y) * m + top + x] = tile[x][y];
    }
}
