extern "C" __global__ void distance_reference(int* distances, const unsigned char* reads,
                                              const unsigned char* targets, int pairs) {
  const int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  int rows[2][65];
  for (int j = 0; j <= 64; j++) rows[0][j] = j;
  for (int i = 1; i <= 64; i++) {
    const int* last = rows[(i - 1) % 2];
    int* row = rows[i % 2];
    row[0] = i;
    for (int j = 1; j <= 64; j++) {
      const int differs = reads[pair * 64 + i - 1] != targets[pair * 64 + j - 1];
      row[j] = min(min(last[j], row[j - 1]) + 1, last[j - 1] + differs);
    }
  }
  distances[pair] = rows[0][64];
}
