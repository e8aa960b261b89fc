extern "C" __global__ void spmv_reference(double* y, const int* starts, const int* columns,
                                          const double* values, const double* x, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int e = starts[row]; e < starts[row + 1]; e++) sum += values[e] * x[columns[e]];
  y[row] = sum;
}
