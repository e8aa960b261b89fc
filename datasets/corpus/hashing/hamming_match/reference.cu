extern "C" __global__ void match_reference(unsigned* nearest, const unsigned* queries,
                                           const unsigned* candidates, int n, int count) {
  const int q = blockIdx.x * blockDim.x + threadIdx.x;
  if (q >= n) return;
  int least = 257, index = 0;
  for (int c = 0; c < count; c++) {
    int bits = 0;
    for (int w = 0; w < 8; w++) bits += __popc(queries[8 * q + w] ^ candidates[8 * c + w]);
    if (bits < least) least = bits, index = c;
  }
  nearest[q] = least << 20 | index;
}
