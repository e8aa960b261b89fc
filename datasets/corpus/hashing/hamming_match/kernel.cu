namespace features {

// 256 bits.
struct __align__(16) Descriptor {
  unsigned word[8];
};

__device__ __forceinline__ unsigned distance(const Descriptor& a, const Descriptor& b) {
  unsigned bits = 0;
#pragma unroll
  for (int w = 0; w < 8; ++w) bits += __popc(a.word[w] ^ b.word[w]);
  return bits;
}

// LANES threads share QUERIES queries, and divide the candidates. A result has the distance above
// bit 20 and the index below it, so that the least is the first of the nearest.
template <int BLOCK, int LANES, int QUERIES, int TILE, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    match(unsigned* nearest, const Descriptor* __restrict__ queries,
          const Descriptor* __restrict__ candidates, int n, int count) {
  const int lane = threadIdx.x % LANES;
  const int first = (blockIdx.x * BLOCK + threadIdx.x) / LANES * QUERIES;
  Descriptor query[QUERIES];
  unsigned best[QUERIES];
#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
    query[q] = queries[min(first + q, n - 1)];
    best[q] = ~0u;
  }

  __shared__ Descriptor tile[TILE > 0 ? TILE : 1];
  const int step = TILE > 0 ? TILE : count;
  for (int start = 0; start < count; start += step) {
    const int size = min(step, count - start);
    if (TILE > 0) {
      __syncthreads();
      for (int i = threadIdx.x; i < size; i += BLOCK) tile[i] = candidates[start + i];
      __syncthreads();
    }
#pragma unroll UNROLL
    for (int i = lane; i < size; i += LANES) {
      const Descriptor candidate = TILE > 0 ? tile[i] : candidates[i];
#pragma unroll
      for (int q = 0; q < QUERIES; ++q)
        best[q] = min(best[q], distance(query[q], candidate) << 20 | unsigned(start + i));
    }
  }

#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
#pragma unroll
    for (int mask = 1; mask < LANES; mask *= 2)
      best[q] = min(best[q], __shfl_xor_sync(~0u, best[q], mask));
    if (lane == 0 && first + q < n) nearest[first + q] = best[q];
  }
}

}  // namespace features
