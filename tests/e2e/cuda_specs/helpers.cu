__global__ void add_warps(int* partial, const int* x) {
  int sum = 0;
  for (int i = 0; i < TILE; ++i) sum += x[(blockIdx.x * TILE + i) * 32 + threadIdx.x];
  for (int step = 16; step > BUG; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

__global__ void make_odd_numbers(int* x) { x[threadIdx.x] = 2 * threadIdx.x + 1; }

__global__ void add_up(int* total, const int* partial) {
  *total = 0;
  for (int i = 0; i < 8 / TILE; ++i) *total += partial[i];
}
