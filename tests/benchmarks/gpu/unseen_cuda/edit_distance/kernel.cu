constexpr int kLength = 64;
constexpr int kUnroll = UNROLL;

#if CELL_BYTES == 1
typedef unsigned char Cell;
#elif CELL_BYTES == 2
typedef unsigned short Cell;
#else
typedef int Cell;
#endif

// A thread fills one pair's table in strips of STRIP columns, which it holds in registers. Only the
// column between two strips is in memory.
extern "C" __global__ void __launch_bounds__(BLOCK)
    edit_distance(int* distances, const unsigned char* __restrict__ reads,
                  const unsigned char* __restrict__ targets, int pairs) {
#if EDGE_IN_SHARED
  __shared__ Cell edges[kLength][BLOCK];
#define EDGE(i) edges[i][threadIdx.x]
#else
  Cell edge[kLength];
#define EDGE(i) edge[i]
#endif

#if STAGE_READS
  __shared__ unsigned char staged[kLength][BLOCK + 4];
  for (int i = threadIdx.x; i < BLOCK * kLength; i += BLOCK)
    staged[i % kLength][i / kLength] = reads[min(int(blockIdx.x) * BLOCK * kLength + i,
                                                 pairs * kLength - 1)];
  __syncthreads();
#define READ(i) staged[i][threadIdx.x]
#else
#define READ(i) reads[pair * kLength + (i)]
#endif

  const int pair = blockIdx.x * BLOCK + threadIdx.x;
  if (pair >= pairs) return;
  for (int i = 0; i < kLength; i++) EDGE(i) = i + 1;

#pragma unroll 1
  for (int first = 0; first < kLength; first += STRIP) {
    int letters[STRIP], above[STRIP];
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
      letters[j] = targets[pair * kLength + first + j];
      above[j] = first + j + 1;
    }
    int corner = first;
#pragma unroll kUnroll
    for (int i = 0; i < kLength; i++) {
      const int letter = READ(i);
      int diagonal = corner, left = EDGE(i);
      corner = left;
#pragma unroll
      for (int j = 0; j < STRIP; j++) {
        left = min(min(left, above[j]) + 1, diagonal + (letter != letters[j]));
        diagonal = above[j];
        above[j] = left;
      }
      EDGE(i) = left;
    }
  }
  distances[pair] = EDGE(kLength - 1);
}
