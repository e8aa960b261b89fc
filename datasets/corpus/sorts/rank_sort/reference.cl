__kernel void rank_reference(__global int* order, __global const float* keys, int n) {
  int i = get_global_id(0), base = get_global_id(1) * n, rank = 0;
  for (int j = 0; j < i; j++) rank += keys[base + j] <= keys[base + i];
  for (int j = i + 1; j < n; j++) rank += keys[base + j] < keys[base + i];
  order[base + rank] = i;
}
