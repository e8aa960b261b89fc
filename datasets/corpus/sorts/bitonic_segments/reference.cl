__kernel void sort_reference(__global uint* sorted, __global const uint* keys, int segments,
                             int length) {
  int i = get_global_id(0), base = get_global_id(1) * length, rank = 0;
  uint key = keys[base + i];
  for (int j = 0; j < length; j++)
    rank += keys[base + j] < key || (keys[base + j] == key && j < i);
  sorted[base + rank] = key;
}
