__kernel void bottom_up_reference(__global const int* first_edge, __global const int* neighbour,
                                  __global const int* depth, __global int* parent, int level,
                                  int n) {
  const int v = get_global_id(0);
  if (v >= n) return;
  int found = -1;
  if (depth[v] > level) {
    for (int e = first_edge[v]; e < first_edge[v + 1] && found < 0; ++e) {
      if (depth[neighbour[e]] == level) found = neighbour[e];
    }
  }
  parent[v] = found;
}
