// One step of a bitonic sort. BUG = 1 leaves out the very last.
__kernel void compare_and_swap(__global int* keys, int run, int stride) {
  const int i = get_global_id(0), partner = i ^ stride;
  if (partner < i || (BUG && run == get_global_size(0) && stride == 1)) return;
  const int low = min(keys[i], keys[partner]), high = max(keys[i], keys[partner]);
  keys[i] = i & run ? high : low;
  keys[partner] = i & run ? low : high;
}
