// Lowers first[slot] to the index of each block of 16 bytes in which the buffers differ. The last
// block may be shorter.
__kernel void compare(__global const uint4* now, __global const uint4* before, ulong size_bytes,
                      __global uint* first, uint slot) {
  const ulong block = get_global_id(0);
  bool differs = false;
  if (16 * block + 16 <= size_bytes) {
    const uint4 bits = now[block] ^ before[block];
    differs = (bits.x | bits.y | bits.z | bits.w) != 0;
  } else {
    for (ulong i = 16 * block; i < size_bytes; ++i) {
      differs |= ((__global const uchar*)now)[i] != ((__global const uchar*)before)[i];
    }
  }
  if (differs) atomic_min(first + slot, (uint)block);
}
