// It is right only if TILE divides the size.
__kernel void twice(__global int* out) {
  const int first = get_global_id(0) * TILE;
  for (int i = first; i < first + TILE; ++i) out[i] = 2 * i;
}
