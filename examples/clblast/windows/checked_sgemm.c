/* CLBlast's sample prints only a status. This runs it unchanged, and compares the product that it
   asks for with one computed here. */

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float *contents(cl_command_queue queue, cl_mem buffer, size_t count) {
  float *values = malloc(count * sizeof(float));
  if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(float), values, 0, NULL, NULL)) {
    exit(2);
  }
  return values;
}

/* The sample's matrices are in row-major order, and not transposed. */
static CLBlastStatusCode checked_sgemm(CLBlastLayout layout, CLBlastTranspose a_transpose,
                                       CLBlastTranspose b_transpose, size_t m, size_t n, size_t k,
                                       float alpha, cl_mem a, size_t a_offset, size_t a_ld, cl_mem b,
                                       size_t b_offset, size_t b_ld, float beta, cl_mem c,
                                       size_t c_offset, size_t c_ld, cl_command_queue *queue,
                                       cl_event *event) {
  const float *left = contents(*queue, a, m * a_ld), *right = contents(*queue, b, k * b_ld);
  const float *before = contents(*queue, c, m * c_ld);
  CLBlastStatusCode status = CLBlastSgemm(layout, a_transpose, b_transpose, m, n, k, alpha, a, a_offset,
                                          a_ld, b, b_offset, b_ld, beta, c, c_offset, c_ld, queue, event);
  const float *after = contents(*queue, c, m * c_ld);
  size_t wrong = 0;
  for (size_t row = 0; row < m; ++row) {
    for (size_t column = 0; column < n; ++column) {
      double expected = beta * before[row * c_ld + column];
      for (size_t i = 0; i < k; ++i) {
        expected += (double)alpha * left[row * a_ld + i] * right[i * b_ld + column];
      }
      wrong += !(fabs(after[row * c_ld + column] - expected) <= 1e-4 * fabs(expected));
    }
  }
  printf("%lu of %lu elements are wrong; the first is %g\n", (unsigned long)wrong,
         (unsigned long)(m * n), after[0]);
  if (status != CLBlastSuccess || wrong > 0) {
    exit(1);
  }
  return status;
}

#define CLBlastSgemm checked_sgemm
#include <sgemm.c>
