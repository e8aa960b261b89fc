__kernel void bloom_reference(__global uchar* found, __global const ulong* keys,
                              __global const uint* filter, uint n, uint mask) {
  uint b = get_global_id(0), byte = 0;
  for (uint k = 0; k < 8 && 8 * b + k < n; k++) {
    ulong h = keys[8 * b + k];
    h = (h ^ (h >> 31)) * 0x9e3779b97f4a7c15UL;
    h = (h ^ (h >> 29)) * 0xd6e8feb86659fd93UL;
    uint present = 1;
    for (uint p = 0; p < PROBES; p++) {
      uint bit = ((uint)(h >> 32) + p * ((uint)(h >> 7) | 1)) & mask;
      if (!(filter[bit / 32] & (1u << (bit % 32)))) present = 0;
    }
    byte |= present << k;
  }
  found[b] = (uchar)byte;
}
