__kernel void minhash_reference(__global uint* signature, __global const uint* tokens,
                                __global const int* lengths, __global const uint2* seeds,
                                int docs, int max_tokens) {
  int h = get_global_id(0), doc = get_global_id(1);
  uint least = UINT_MAX;
  for (int t = 0; t < lengths[doc]; t++) {
    uint x = tokens[doc * max_tokens + t];
    x = (x ^ (x >> 16)) * 0x45d9f3bu;
    x ^= x >> 15;
    least = min(least, (seeds[h].x | 1) * x + seeds[h].y);
  }
  signature[doc * NUM_HASHES + h] = least;
}
