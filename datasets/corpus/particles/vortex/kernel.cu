enum Sharing { kGlobal, kShared, kShuffle };
constexpr unsigned kFullWarp = 0xffffffffu;
constexpr int kUnroll = UNROLL;

// A vortex is its place in x and y, its circulation in z, and its core's squared radius in w.
__device__ __forceinline__ void induce(float2& velocity, const float2& at, const float4& vortex) {
  const float dx = at.x - vortex.x, dy = at.y - vortex.y;
  const float swirl = __fdividef(vortex.z, dx * dx + dy * dy + vortex.w);
  velocity.x -= dy * swirl;
  velocity.y += dx * swirl;
}

__device__ __forceinline__ float4 fetch(const float4* vortices, int j, int count) {
  return j < count ? vortices[j] : make_float4(0.f, 0.f, 0.f, 1.f);
}

// The rows of a block divide the vortices between them.
__global__ void __launch_bounds__(BLOCK * SLICES)
    biot_savart(float2* velocities, const float2* __restrict__ probes,
                const float4* __restrict__ vortices, int n, int count) {
  const int first = blockIdx.x * BLOCK * PROBES + threadIdx.x;
  float2 at[PROBES], velocity[PROBES];
#pragma unroll
  for (int p = 0; p < PROBES; p++) {
    at[p] = probes[min(first + p * BLOCK, n - 1)];
    velocity[p] = make_float2(0.f, 0.f);
  }

  __shared__ float4 tile[SHARING == kShared ? SLICES : 1][SHARING == kShared ? BLOCK : 1];
  constexpr int kChunk = SHARING == kShared ? BLOCK : 32;
  for (int start = 0; start < count; start += kChunk * SLICES) {
    const int base = start + threadIdx.y * kChunk;
    float4 mine;
    if constexpr (SHARING == kShared) {
      __syncthreads();
      tile[threadIdx.y][threadIdx.x] = fetch(vortices, base + threadIdx.x, count);
      __syncthreads();
    } else if constexpr (SHARING == kShuffle) {
      mine = fetch(vortices, base + threadIdx.x % 32, count);
    }
#pragma unroll kUnroll
    for (int j = 0; j < kChunk; j++) {
      float4 vortex;
      if constexpr (SHARING == kShared) {
        vortex = tile[threadIdx.y][j];
      } else if constexpr (SHARING == kShuffle) {
        vortex.x = __shfl_sync(kFullWarp, mine.x, j);
        vortex.y = __shfl_sync(kFullWarp, mine.y, j);
        vortex.z = __shfl_sync(kFullWarp, mine.z, j);
        vortex.w = __shfl_sync(kFullWarp, mine.w, j);
      } else {
        vortex = fetch(vortices, base + j, count);
      }
#pragma unroll
      for (int p = 0; p < PROBES; p++) induce(velocity[p], at[p], vortex);
    }
  }

  __shared__ float2 partial[SLICES][BLOCK];
#pragma unroll
  for (int p = 0; p < PROBES; p++) {
    if constexpr (SLICES > 1) {
      __syncthreads();
      partial[threadIdx.y][threadIdx.x] = velocity[p];
      __syncthreads();
      for (int s = 1; s < SLICES && threadIdx.y == 0; s++) {
        velocity[p].x += partial[s][threadIdx.x].x;
        velocity[p].y += partial[s][threadIdx.x].y;
      }
    }
    if (threadIdx.y == 0 && first + p * BLOCK < n) velocities[first + p * BLOCK] = velocity[p];
  }
}
