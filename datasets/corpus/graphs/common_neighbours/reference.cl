__kernel void common_reference(__global const uint* adjacency, __global const int* query,
                               __global ushort* common, int n, int queries, int words) {
  const int v = get_global_id(0), q = get_global_id(1);
  if (v >= n || q >= queries) return;
  uint count = 0;
  for (int w = 0; w < words; ++w)
    count += popcount(adjacency[query[q] * words + w] & adjacency[v * words + w]);
  common[q * n + v] = count;
}
