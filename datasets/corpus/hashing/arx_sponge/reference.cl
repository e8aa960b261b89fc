void mix_four(uint* s, int a, int b, int c, int d) {
  s[a] += s[b]; s[d] = rotate(s[d] ^ s[a], 15u);
  s[c] += s[d]; s[b] = rotate(s[b] ^ s[c], 11u);
  s[a] += s[b]; s[d] = rotate(s[d] ^ s[a], 8u);
  s[c] += s[d]; s[b] = rotate(s[b] ^ s[c], 5u);
}

__kernel void sponge_reference(__global uint* digest, __global const uint* text, int messages,
                               int blocks) {
  int i = get_global_id(0);
  uint s[16];
  for (int w = 0; w < 16; w++) s[w] = 0x9e3779b9u * (w + 1) + blocks;
  for (int block = 0; block < blocks; block++) {
    for (int w = 0; w < 8; w++) s[w] ^= text[(i * blocks + block) * 8 + w];
    for (uint pair = 0; pair < 6; pair++) {
      s[15] ^= pair;
      for (int c = 0; c < 4; c++) mix_four(s, c, 4 + c, 8 + c, 12 + c);
      for (int c = 0; c < 4; c++)
        mix_four(s, c, 4 + (c + 1) % 4, 8 + (c + 2) % 4, 12 + (c + 3) % 4);
    }
  }
  for (int w = 0; w < 8; w++) digest[8 * i + w] = s[w];
}
