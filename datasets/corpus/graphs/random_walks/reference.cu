extern "C" __global__ void walks_reference(int* paths, const int* offsets, const int* neighbours,
                                           int nodes, int walks) {
  const int walk = blockIdx.x * blockDim.x + threadIdx.x;
  if (walk >= walks) return;
  unsigned state = walk;
  int node = walk % nodes;
  for (int step = 0; step < 32; step++) {
    state = state * 747796405u + 2891336453u;
    node = neighbours[offsets[node] + (state >> 8) % (offsets[node + 1] - offsets[node])];
    paths[walk * 32 + step] = node;
  }
}
