__kernel void transpose_reference(__global const real* a, __global real* b, int m, int n, int lda,
                                  int ldb) {
  const int row = get_global_id(0) % m;
  const int column = get_global_id(0) / m;
  if (column < n) b[row * ldb + column] = a[column * lda + row];
}
