__kernel void finish(__global REAL* y, __global int* copies, __global const REAL* staged,
                     __global const int* table, __global const int* bias, float gain) {
  const int x = get_global_id(0);
  y[x] += gain * FACTOR * staged[x];
  if (x < 4) copies[x] = IS_EXACT * (table[x] + *bias);
}
