// Reverses each block's part through the far end of its dynamic shared memory.
__global__ void reverse(int* y, const int* x) {
  extern __shared__ int staged[];
  int* last = staged + KIB * 256 - 1;
  const int first = blockIdx.x * blockDim.x;
  *(last - threadIdx.x) = x[first + threadIdx.x];
  __syncthreads();
  y[first + threadIdx.x] = *(last - (blockDim.x - 1 - threadIdx.x)) + BUG;
}
