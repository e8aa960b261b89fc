__kernel void shift_sum_reference(__global uint* sums, __global const ushort* power,
                                  __global const int* delays, int samples, int trials,
                                  int channels, int pitch) {
  int t = get_global_id(0), trial = get_global_id(1);
  if (t >= samples) return;
  uint sum = 0;
  for (int c = 0; c < channels; c++) sum += power[c * pitch + t + delays[trial * channels + c]];
  sums[trial * samples + t] = sum;
}
