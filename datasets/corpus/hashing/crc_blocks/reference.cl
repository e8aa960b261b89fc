__kernel void crc_reference(__global uint* crc, __global const uint* data, uint bytes) {
  uint block = get_global_id(0), r = ~0u;
  for (uint w = 0; w < bytes / 4; w++) {
    r ^= data[block * (bytes / 4) + w];
    for (int bit = 0; bit < 32; bit++) r = r & 1 ? (r >> 1) ^ 0x82f63b78u : r >> 1;
  }
  crc[block] = ~r;
}
