// A block is 8 words and the state 16. A work-item hashes STREAMS messages side by side.
#define PER_GROUP (WORKGROUP * STREAMS)
#define PITCH (8 * STAGED_BLOCKS + SKEW)
#define EACH_STREAM _Pragma("unroll") for (int m = 0; m < STREAMS; m++)

#define ARX(a, b, c, r) s[m][a] += s[m][b]; s[m][c] = rotate(s[m][c] ^ s[m][a], r##u);
#define MIX(a, b, c, d) ARX(a, b, d, 15) ARX(c, d, b, 11) ARX(a, b, d, 8) ARX(c, d, b, 5)

#if LOAD_WORDS == 4
#define COPY(to, from) { uint4 v = *(__global const uint4*)(from); \
                         (to)[0] = v.x; (to)[1] = v.y; (to)[2] = v.z; (to)[3] = v.w; }
#elif LOAD_WORDS == 2
#define COPY(to, from) { uint2 v = *(__global const uint2*)(from); (to)[0] = v.x; (to)[1] = v.y; }
#else
#define COPY(to, from) { *(to) = *(from); }
#endif

__kernel void sponge(__global uint* restrict digest, __global const uint* restrict text,
                     int messages, int blocks) {
  const int lid = get_local_id(0);
  const int first = get_group_id(0) * PER_GROUP;
  const int present = min(PER_GROUP, messages - first);
  text += first * blocks * 8;
#if STAGED_BLOCKS
  __local uint stage[PER_GROUP * PITCH];
#endif

  uint s[STREAMS][16];
  EACH_STREAM {
#pragma unroll
    for (int w = 0; w < 16; w++) s[m][w] = 0x9e3779b9u * (w + 1) + blocks;
  }

  for (int block = 0; block < blocks; block++) {
#if STAGED_BLOCKS
    // The group fetches the next few blocks of all its messages together.
    if (block % STAGED_BLOCKS == 0) {
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int e = lid * LOAD_WORDS; e < present * 8 * STAGED_BLOCKS; e += WORKGROUP * LOAD_WORDS) {
        const int row = e / (8 * STAGED_BLOCKS), w = e % (8 * STAGED_BLOCKS);
        if (block + w / 8 < blocks)
          COPY(stage + row * PITCH + w, text + (row * blocks + block) * 8 + w)
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    if (lid < present) {
      EACH_STREAM {
        const int row = min(m * WORKGROUP + lid, present - 1);
        uint in[8];
#if STAGED_BLOCKS
        for (int w = 0; w < 8; w++) in[w] = stage[row * PITCH + block % STAGED_BLOCKS * 8 + w];
#else
        for (int w = 0; w < 8; w += LOAD_WORDS) COPY(in + w, text + (row * blocks + block) * 8 + w)
#endif
        for (int w = 0; w < 8; w++) s[m][w] ^= in[w];
      }
#pragma unroll ROUND_UNROLL
      for (uint pair = 0; pair < 6; pair++) {
        EACH_STREAM {
          s[m][15] ^= pair;
          MIX(0, 4, 8, 12) MIX(1, 5, 9, 13) MIX(2, 6, 10, 14) MIX(3, 7, 11, 15)
          MIX(0, 5, 10, 15) MIX(1, 6, 11, 12) MIX(2, 7, 8, 13) MIX(3, 4, 9, 14)
        }
      }
    }
  }

  EACH_STREAM {
    const int row = m * WORKGROUP + lid;
    if (row < present) {
      __global uint4* out = (__global uint4*)digest + 2 * (first + row);
      out[0] = (uint4)(s[m][0], s[m][1], s[m][2], s[m][3]);
      out[1] = (uint4)(s[m][4], s[m][5], s[m][6], s[m][7]);
    }
  }
}
