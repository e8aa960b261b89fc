__kernel void lower_bound_reference(__global int* position, __global const int* query,
                                    __global const int* table, int size) {
  int i = get_global_id(0), low = 0, high = size;
  while (low < high) {
    int middle = (low + high) / 2;
    if (table[middle] < query[i]) low = middle + 1;
    else high = middle;
  }
  position[i] = low;
}
