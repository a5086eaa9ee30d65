#include <blas.h>

int main(void) { return blas_status(); }
