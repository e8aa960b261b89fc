__constant__ int weights[4];
namespace table {
__device__ int offsets[2];
}

__global__ void weigh(int* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = i * weights[i % 4] + table::offsets[i % 2] + BUG;
}
