// Reverses each run of 16 items, through dynamic shared memory. Blocks of 128 get it wrong.
__constant__ int offset;

template <typename T>
__global__ void mirror(T* out, const T* in) {
  extern __shared__ int tile[];
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  tile[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = tile[threadIdx.x ^ (BLOCK == 128 ? 7 : 15)] + offset;
}
