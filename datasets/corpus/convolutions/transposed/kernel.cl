// Output pixel (2y + py, 2x + px) depends on 2x2 inputs, through taps set by its phase (py, px).
//   MAPPING 0: a work-item per output pixel, so that neighbours differ in phase
//   MAPPING 1: a work-item per output pixel, and one phase per work-group
//   MAPPING 2: a work-item per input pixel, which computes all four phases
#define PHASES (MAPPING == 2 ? 4 : 1)

// [c][k][tap] to [c][tap][k]
__kernel void repack(__global float* packed, __global const float* weights, int c, int k) {
  int i = get_global_id(0);
  if (i < c * 16 * k) packed[i] = weights[(i / (16 * k) * k + i % k) * 16 + i / k % 16];
}

float pixel(__global const float* plane, int y, int x, int h, int w) {
  if (y < 0 || y >= h || x < 0 || x >= w) return 0.0f;
  return plane[y * w + x];
}

__kernel void deconv2x(__global float* restrict out, __global const float* restrict image,
                       __global const float* restrict weights,
                       __global const float* restrict packed, int c, int k, int h, int w) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  int phase = 0;
  if (MAPPING == 0) {
    phase = (y & 1) * 2 + (x & 1);
    x >>= 1;
    y >>= 1;
  } else if (MAPPING == 1) {
    phase = z & 3;
    z >>= 2;
  }
  if (x >= w || y >= h) return;
  const int sample = z / (k / OC), k0 = z % (k / OC) * OC;

  float acc[PHASES][OC] = {{0.0f}};
  __global const float* plane = image + sample * c * h * w;
#pragma unroll UNROLL
  for (int ch = 0; ch < c; ch++, plane += h * w) {
#pragma unroll
    for (int p = 0; p < PHASES; p++) {
      const int py = (phase + p) >> 1, px = (phase + p) & 1;
#pragma unroll
      for (int t = 0; t < 4; t++) {
        const int a = t >> 1, b = t & 1;
        const float v = pixel(plane, y + py - a, x + px - b, h, w);
        const int tap = (1 - py + 2 * a) * 4 + 1 - px + 2 * b;
#pragma unroll
        for (int o = 0; o < OC; o++) {
#if REPACK
          acc[p][o] += v * packed[(ch * 16 + tap) * k + k0 + o];
#else
          acc[p][o] += v * weights[(ch * k + k0 + o) * 16 + tap];
#endif
        }
      }
    }
  }

#pragma unroll
  for (int o = 0; o < OC; o++) {
#pragma unroll
    for (int p = 0; p < PHASES; p++) {
      const int oy = 2 * y + ((phase + p) >> 1), ox = 2 * x + ((phase + p) & 1);
      out[((sample * k + k0 + o) * 2 * h + oy) * 2 * w + ox] = acc[p][o];
    }
  }
}
