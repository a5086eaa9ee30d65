// C = alpha A B + beta C, for row-major real matrices of any size. CUDA and OpenCL C.
//
// A block computes TILE_M x TILE_N of C, and each thread THREAD_M x THREAD_N of that in registers.
// The block walks along k in steps of TILE_K, with two copies of each operand's tile in shared
// memory: while one is multiplied, the next is on its way from global memory.
#include "portable.h"

#define ROWS (TILE_M / THREAD_M)
#define COLUMNS (TILE_N / THREAD_N)
#define THREADS (ROWS * COLUMNS)

// The packs of each tile that one thread moves.
#define PACKS_A (TILE_M * TILE_K / VECTOR / THREADS)
#define PACKS_B (TILE_N * TILE_K / VECTOR / THREADS)

// The pack that starts at [row][column], with zeros for whatever lies outside the matrix.
FUNCTION pack edge_pack(GLOBAL const number* matrix, int rows, int columns, int row, int column) {
    pack result;
    UNROLL for (int i = 0; i < VECTOR; i++) {
        const bool inside = row < rows && column + i < columns;
        result.at[i] = inside ? matrix[row * columns + column + i] : 0;
    }
    return result;
}

KERNEL(THREADS, RESIDENT_BLOCKS)
gemm(int m, int n, int k, number alpha, GLOBAL const number* __restrict a,
     GLOBAL const number* __restrict b, number beta, GLOBAL number* __restrict c) {
    // A is stored transposed. The extra pack spreads its columns over the banks.
    SHARED pack tile_a[2][TILE_K][TILE_M / VECTOR + 1];
    SHARED pack tile_b[2][TILE_K][TILE_N / VECTOR];

    // Neighbouring threads form a patch that is LANES wide, and so share much of what they read.
    const int thread = THREAD_INDEX;
    const int row = thread / LANES % ROWS;
    const int column = thread / (LANES * ROWS) * LANES + thread % LANES;
    const int top = BLOCK_Y * TILE_M, left = BLOCK_X * TILE_N;
    const bool whole = top + TILE_M <= m && left + TILE_N <= n && k % TILE_K == 0 && n % VECTOR == 0;

    // Where this thread's i-th pack lies within each tile.
#define A_ROW(i) ((thread + (i) * THREADS) / (TILE_K / VECTOR))
#define A_COLUMN(i) ((thread + (i) * THREADS) % (TILE_K / VECTOR) * VECTOR)
#define B_ROW(i) ((thread + (i) * THREADS) / (TILE_N / VECTOR))
#define B_COLUMN(i) ((thread + (i) * THREADS) % (TILE_N / VECTOR) * VECTOR)

    number sums[THREAD_M][THREAD_N] = {{0}};
    pack next_a[PACKS_A], next_b[PACKS_B];

    // Each pass fetches the tiles at `depth`, and multiplies those of the pass before.
    for (int depth = 0, side = 0; depth < k + TILE_K; depth += TILE_K, side ^= 1) {
        if (depth < k && whole) {
            UNROLL for (int i = 0; i < PACKS_A; i++)
                next_a[i] = *(GLOBAL const pack*)(a + (top + A_ROW(i)) * k + depth + A_COLUMN(i));
            UNROLL for (int i = 0; i < PACKS_B; i++)
                next_b[i] = *(GLOBAL const pack*)(b + (depth + B_ROW(i)) * n + left + B_COLUMN(i));
        } else if (depth < k) {
            UNROLL for (int i = 0; i < PACKS_A; i++)
                next_a[i] = edge_pack(a, m, k, top + A_ROW(i), depth + A_COLUMN(i));
            UNROLL for (int i = 0; i < PACKS_B; i++)
                next_b[i] = edge_pack(b, k, n, depth + B_ROW(i), left + B_COLUMN(i));
        }

        if (depth > 0) {
            UNROLL for (int step = 0; step < TILE_K; step++) {
                pack from_a[THREAD_M / VECTOR], from_b[THREAD_N / VECTOR];
                UNROLL for (int i = 0; i < THREAD_M / VECTOR; i++)
                    from_a[i] = tile_a[side ^ 1][step][row + i * ROWS];
                UNROLL for (int j = 0; j < THREAD_N / VECTOR; j++)
                    from_b[j] = tile_b[side ^ 1][step][column + j * COLUMNS];
                UNROLL for (int i = 0; i < THREAD_M; i++)
                    UNROLL for (int j = 0; j < THREAD_N; j++)
                        sums[i][j] += from_a[i / VECTOR].at[i % VECTOR] * from_b[j / VECTOR].at[j % VECTOR];
            }
        }

        if (depth < k) {
            UNROLL for (int i = 0; i < PACKS_A; i++)
                UNROLL for (int j = 0; j < VECTOR; j++)
                    tile_a[side][A_COLUMN(i) + j][A_ROW(i) / VECTOR].at[A_ROW(i) % VECTOR] = next_a[i].at[j];
            UNROLL for (int i = 0; i < PACKS_B; i++)
                tile_b[side][B_ROW(i)][B_COLUMN(i) / VECTOR] = next_b[i];
        }
        SYNCHRONIZE();
    }

    // As in every BLAS, C is not read when beta is 0.
    UNROLL for (int i = 0; i < THREAD_M; i++) {
        UNROLL for (int j = 0; j < THREAD_N; j += VECTOR) {
            const int y = top + (row + i / VECTOR * ROWS) * VECTOR + i % VECTOR;
            const int x = left + (column + j / VECTOR * COLUMNS) * VECTOR;
            pack result = {{0}};
            if (beta != 0) result = whole ? *(GLOBAL pack*)(c + y * n + x) : edge_pack(c, m, n, y, x);
            UNROLL for (int e = 0; e < VECTOR; e++) {
                result.at[e] = alpha * sums[i][j + e] + beta * result.at[e];
                if (!whole && y < m && x + e < n) c[y * n + x + e] = result.at[e];
            }
            if (whole) *(GLOBAL pack*)(c + y * n + x) = result;
        }
    }
}
