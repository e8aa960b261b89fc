extern "C" __global__ void histogram_reference(unsigned* counts, const int* samples, int n,
                                               int bins) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < n) atomicAdd(&counts[samples[at]], 1u);
}
