__kernel void accumulate_reference(__global uint* sums, __global uint* sizes,
                                   __global const uchar* points, __global const int* labels,
                                   int n, int k) {
  int dim = get_global_id(0);
  for (int p = get_global_id(1); p < n; p += get_global_size(1)) {
    atomic_add(&sums[labels[p] * DIMS + dim], (uint)points[p * DIMS + dim]);
    if (dim == 0) atomic_inc(&sizes[labels[p]]);
  }
}
