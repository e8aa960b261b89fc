__global__ void rotate(const int* now, int* next, int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  next[i] = now[(i + 1) % 128] + step + BUG;
}
