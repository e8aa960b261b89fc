// One round of an inclusive scan.
__kernel void add_shifted(__global const int* sums, __global int* next, int shift) {
  const int i = get_global_id(0);
  int sum = 0;
  for (int k = 0; k < RADIX && k * shift <= i; ++k) sum += sums[i - k * shift];
  next[i] = sum;
}
