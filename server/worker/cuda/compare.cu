// Lowers first[slot] to the index of each block of 16 bytes in which the buffers differ. The last
// block may be shorter.
extern "C" __global__ void compare(const uint4* now, const uint4* before, size_t size_bytes,
                                   unsigned* first, unsigned slot) {
  const size_t block = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  bool differs = false;
  if (16 * block + 16 <= size_bytes) {
    const uint4 a = now[block], b = before[block];
    differs = ((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) != 0;
  } else {
#pragma unroll 1
    for (size_t i = 16 * block; i < size_bytes; ++i) {
      differs |= ((const char*)now)[i] != ((const char*)before)[i];
    }
  }
  if (differs) atomicMin(first + slot, unsigned(block));
}
