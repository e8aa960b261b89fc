#include <cuda_fp16.h>

namespace {

constexpr int kHeadDim = 128;
constexpr int kPitch = kHeadDim + PAD;
constexpr int kBlockQ = WARPS_Q * TILES_Q * 16;
constexpr int kBlockK = WARPS_K * TILES_K * 8;
constexpr int kThreads = 32 * WARPS_Q * WARPS_K;

__device__ __forceinline__ void mma_m16n8k16(float (&d)[4], const unsigned (&a)[4],
                                             const unsigned (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__device__ __forceinline__ void load_queries(unsigned (&a)[4], const __half* tile, int lane) {
#if LDMATRIX
  const unsigned address = __cvta_generic_to_shared(tile + lane % 16 * kPitch + lane / 16 * 8);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(address)
               : "memory");
#else
#pragma unroll
  for (int r = 0; r < 4; ++r)
    a[r] = *(const unsigned*)(tile + (lane / 4 + r % 2 * 8) * kPitch + lane % 4 * 2 + r / 2 * 8);
#endif
}

__device__ __forceinline__ void load_keys(unsigned (&b)[2], const __half* tile, int lane) {
#if LDMATRIX
  const unsigned address = __cvta_generic_to_shared(tile + lane % 8 * kPitch + lane / 8 % 2 * 8);
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "r"(address)
               : "memory");
#else
#pragma unroll
  for (int r = 0; r < 2; ++r)
    b[r] = *(const unsigned*)(tile + lane / 4 * kPitch + lane % 4 * 2 + r * 8);
#endif
}

__device__ __forceinline__ void stage_rows(__half* to, const __half* from, int rows) {
  for (int i = threadIdx.x * 8; i < rows * kHeadDim; i += kThreads * 8)
    *(uint4*)(to + i / kHeadDim * kPitch + i % kHeadDim) = *(const uint4*)(from + i);
}

}  // namespace

// A block keeps its queries in shared memory while SWEEP tiles of keys pass by.
__global__ void __launch_bounds__(kThreads)
    attention_scores(__half* scores, const __half* q, const __half* k, int length, float scale) {
  extern __shared__ __align__(16) __half smem[];
  __half* qs = smem;
  __half* ks = smem + kBlockQ * kPitch;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int warp_q = warp / WARPS_K * TILES_Q * 16, warp_k = warp % WARPS_K * TILES_K * 8;
  const int first_q = blockIdx.z * length + blockIdx.y * kBlockQ;
  stage_rows(qs, q + first_q * kHeadDim, kBlockQ);

#pragma unroll 1
  for (int pass = 0; pass < SWEEP; ++pass) {
    const int first_k = (blockIdx.x * SWEEP + pass) * kBlockK;
    if (pass > 0) __syncthreads();
    stage_rows(ks, k + (blockIdx.z * length + first_k) * kHeadDim, kBlockK);
    __syncthreads();

    float acc[TILES_Q][TILES_K][4] = {};
#pragma unroll 2
    for (int d = 0; d < kHeadDim; d += 16) {
      unsigned a[TILES_Q][4], b[2];
#pragma unroll
      for (int i = 0; i < TILES_Q; ++i)
        load_queries(a[i], qs + (warp_q + 16 * i) * kPitch + d, lane);
#pragma unroll
      for (int j = 0; j < TILES_K; ++j) {
        load_keys(b, ks + (warp_k + 8 * j) * kPitch + d, lane);
#pragma unroll
        for (int i = 0; i < TILES_Q; ++i) mma_m16n8k16(acc[i][j], a[i], b);
      }
    }

#pragma unroll
    for (int i = 0; i < TILES_Q; ++i) {
#pragma unroll
      for (int j = 0; j < TILES_K; ++j) {
        const float(&s)[4] = acc[i][j];
        __half* to = scores + (first_q + warp_q + 16 * i + lane / 4) * length + first_k + warp_k +
                     8 * j + lane % 4 * 2;
        *(__half2*)to = __floats2half2_rn(s[0] * scale, s[1] * scale);
        *(__half2*)(to + 8 * length) = __floats2half2_rn(s[2] * scale, s[3] * scale);
      }
    }
  }
}
