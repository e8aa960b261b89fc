// It takes the last few elements alone. The rest of `y` must keep its fill.
__global__ void add_to_tail(double* y, int n) {
  const int i = n - 64 + blockIdx.x * BLOCK + threadIdx.x;
  y[i] += 1 + BLOCK * 1e-14 + (BUG && i == n - 1 ? 1e-8 : 0);
}
