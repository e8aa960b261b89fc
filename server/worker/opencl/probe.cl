// VECTOR is the widest type that one work-item handles at full speed, and LANES the same for
// arithmetic.

__kernel void nothing(__global float* out) {}

__kernel void copy(__global const VECTOR* from, __global VECTOR* to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

// Work-groups start roughly in order, so the launch passes again and again over the first
// `groups` spans of the data.
__kernel void sweep(__global const VECTOR* data, __global VECTOR* out, uint groups) {
  const uint size = get_local_size(0);
  data += (uint)get_group_id(0) % groups * 4 * size + get_local_id(0);
  const VECTOR sum = data[0] + data[size] + data[2 * size] + data[3 * size];
  if (any(sum < 0)) out[0] = sum;
}

// Sixteen multiply-adds a round, in eight independent chains.
__kernel void arithmetic(__global LANES* out, float factor, uint rounds) {
  LANES chain[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) chain[i] = out[i] + get_local_id(0);
#pragma unroll 8
  for (uint round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i) chain[i % 8] = chain[i % 8] * factor + factor;
  }
  LANES sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += chain[i];
  out[8 + get_global_id(0)] = sum;
}
