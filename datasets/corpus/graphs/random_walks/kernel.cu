#define STEPS 32

__device__ inline unsigned next_random(unsigned& state) {
  state = state * 747796405u + 2891336453u;
  return state >> 8;
}

// A thread advances WALKS walks together, so that their loads overlap. It holds back BURST steps
// of each, to store them at once.
__global__ void __launch_bounds__(BLOCK_SIZE)
    random_walks(int* __restrict__ paths, const int* __restrict__ offsets,
                 const int* __restrict__ neighbours, int nodes, int walks) {
#if THROUGH_SHARED
  __shared__ int held[WALKS * BLOCK_SIZE][BURST + 1];
#endif
  const int first = blockIdx.x * BLOCK_SIZE * WALKS;
  int node[WALKS];
  unsigned state[WALKS];
#pragma unroll
  for (int w = 0; w < WALKS; w++) {
    state[w] = first + w * BLOCK_SIZE + threadIdx.x;
    node[w] = state[w] % nodes;
  }

#pragma unroll 1
  for (int step = 0; step < STEPS; step += BURST) {
    int visited[WALKS][BURST];
#pragma unroll
    for (int s = 0; s < BURST; s++) {
#pragma unroll
      for (int w = 0; w < WALKS; w++) {
        const int begin = offsets[node[w]], degree = offsets[node[w] + 1] - begin;
        const int* edge = neighbours + begin + next_random(state[w]) % degree;
        visited[w][s] = node[w] = BYPASS_L1 ? __ldcg(edge) : *edge;
      }
    }
#pragma unroll
    for (int w = 0; w < WALKS; w++) {
      const int slot = w * BLOCK_SIZE + threadIdx.x;
#pragma unroll
      for (int s = 0; s < BURST; s++) {
#if THROUGH_SHARED
        held[slot][s] = visited[w][s];
#else
        if (first + slot < walks) paths[(first + slot) * STEPS + step + s] = visited[w][s];
#endif
      }
    }
#if THROUGH_SHARED
    __syncthreads();
    for (int i = threadIdx.x; i < WALKS * BLOCK_SIZE * BURST; i += BLOCK_SIZE) {
      const int slot = i / BURST, s = i % BURST;
      if (first + slot < walks) paths[(first + slot) * STEPS + step + s] = held[slot][s];
    }
    __syncthreads();
#endif
  }
}
