// How many of the sorted keys are below the limit.
__device__ int count_below(const int* keys, int n, int limit) {
  int low = 0, high = n;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (keys[middle] < limit)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

extern "C" __global__ void merge_reference(int* merged, const int* a, const int* b, int na,
                                           int nb) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < na) merged[i + count_below(b, nb, a[i])] = a[i];
  if (i < nb) merged[i + count_below(a, na, b[i] + 1)] = b[i];
}
