__kernel void reference(__global float* distances, __global const uchar* codes,
                        __global const float* codebook, __global const float* query, int vectors,
                        int queries, int subspaces) {
  const int i = get_global_id(0), q = i / vectors, v = i % vectors;
  if (q >= queries) return;
  float sum = 0.0f;
  for (int s = 0; s < subspaces; ++s) {
    const int centroid = s * CENTROIDS + codes[v * subspaces + s];
    for (int d = 0; d < SUB_DIM; ++d) {
      const float gap =
          query[(q * subspaces + s) * SUB_DIM + d] - codebook[centroid * SUB_DIM + d];
      sum += gap * gap;
    }
  }
  distances[i] = sum;
}
