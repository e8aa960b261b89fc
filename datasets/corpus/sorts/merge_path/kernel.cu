// How many of the first `diagonal` merged keys come from a.
template <typename Key>
__device__ int split(const Key* a, int na, const Key* b, int nb, int diagonal) {
  int low = max(0, diagonal - nb), high = min(diagonal, na);
  while (low < high) {
    const int middle = (low + high) >> 1;
    if (a[middle] <= b[diagonal - 1 - middle])
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

template <typename Key>
__global__ void __launch_bounds__(NT)
    merge_path(Key* merged, const Key* a, const Key* b, int na, int nb) {
  constexpr int NV = NT * VT;
  const int begin = blockIdx.x * NV, count = min(NV, na + nb - begin);
  __shared__ Key keys[STAGE_IN || STAGE_OUT ? NV : 1];

  // Narrow both lists to this block's part, so that the threads' searches are short.
  int skipped = begin;
#if BLOCK_SEARCH
  __shared__ int bounds[2];
  if (threadIdx.x < 2) bounds[threadIdx.x] = split(a, na, b, nb, begin + (int)threadIdx.x * count);
  __syncthreads();
  a += bounds[0];
  b += begin - bounds[0];
  na = bounds[1] - bounds[0];
  nb = count - na;
  skipped = 0;
#endif
#if STAGE_IN
  for (int i = threadIdx.x; i < count; i += NT) keys[i] = i < na ? a[i] : b[i - na];
  __syncthreads();
  a = keys;
  b = keys + na;
#endif

  const int first = min((int)threadIdx.x * VT, count);
  int i = split(a, na, b, nb, skipped + first), j = skipped + first - i;
  Key mine[VT];
#pragma unroll
  for (int v = 0; v < VT; v++)
    if (first + v < count) mine[v] = j >= nb || (i < na && a[i] <= b[j]) ? a[i++] : b[j++];

#if STAGE_OUT
  __syncthreads();
#pragma unroll
  for (int v = 0; v < VT; v++)
    if (first + v < count) keys[first + v] = mine[v];
  __syncthreads();
  for (int k = threadIdx.x; k < count; k += NT) merged[begin + k] = keys[k];
#else
#pragma unroll
  for (int v = 0; v < VT; v++)
    if (first + v < count) merged[begin + first + v] = mine[v];
#endif
}
