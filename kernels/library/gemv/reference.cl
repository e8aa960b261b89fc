__kernel void gemv_reference(__global const real* a, __global const real* x, __global real* y,
                             real alpha, int m, int n, int lda) {
  const int i = get_global_id(0);
  wide sum = 0;
  for (int j = 0; j < (TRANSPOSED ? m : n); ++j) {
    sum += (wide)a[TRANSPOSED ? i * lda + j : j * lda + i] * x[j];
  }
  y[i] = alpha * sum;
}
