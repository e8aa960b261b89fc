// For each of 2^20 points in 16 dimensions, the squared distance to the nearest of 256 centres.
#define POINTS 1048576
#define DIMENSIONS 16
#define CENTRES 256

__kernel void nearest(__global float* restrict distances, __global const float* restrict points,
                      __global const float* restrict centres) {
#if use_local
  __local float table[CENTRES * DIMENSIONS];
  for (int i = get_local_id(0); i < CENTRES * DIMENSIONS; i += block_size_x) table[i] = centres[i];
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  __global const float* table = centres;
#endif
  int index[tile];
  float own[tile][DIMENSIONS];
  float least[tile];
#pragma unroll
  for (int t = 0; t < tile; ++t) {
    index[t] = strided ? (get_group_id(0) * tile + t) * block_size_x + get_local_id(0)
                       : get_global_id(0) * tile + t;
    least[t] = INFINITY;
#pragma unroll
    for (int d = 0; d < DIMENSIONS; ++d) own[t][d] = points[d * POINTS + min(index[t], POINTS - 1)];
  }
#pragma unroll 1
  for (int first = 0; first < CENTRES; first += unroll_centres) {
#pragma unroll
    for (int c = first; c < first + unroll_centres; ++c) {
#pragma unroll
      for (int t = 0; t < tile; ++t) {
        float sum = 0;
#pragma unroll
        for (int d = 0; d < DIMENSIONS; ++d) {
          const float gap = own[t][d] - table[c * DIMENSIONS + d];
          sum += gap * gap;
        }
        least[t] = fmin(least[t], sum);
      }
    }
  }
#pragma unroll
  for (int t = 0; t < tile; ++t) {
    if (index[t] < POINTS) distances[index[t]] = least[t];
  }
}
