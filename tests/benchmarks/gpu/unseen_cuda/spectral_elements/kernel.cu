constexpr int N = 8;
constexpr int kThreadsPerElement = N * N * LAYERS;
constexpr int kPoints = N / LAYERS;

// v = D' G D u along each of an element's three axes, where D differentiates and G is diagonal.
// A thread has kPoints points above each other, and a block takes ELEMENTS elements, ROUNDS times.
extern "C" __global__ void __launch_bounds__(kThreadsPerElement * ELEMENTS)
    stiffness(double* __restrict__ v, const double* __restrict__ u, const double* __restrict__ g,
              const double* __restrict__ derivative) {
  constexpr int kUnroll = UNROLL;
  const int i = K_FASTEST ? threadIdx.x / (N * LAYERS) : threadIdx.x % N;
  const int j = (K_FASTEST ? threadIdx.x / LAYERS : threadIdx.x / N) % N;
  const int k0 = (K_FASTEST ? threadIdx.x % LAYERS : threadIdx.x / (N * N)) * kPoints;

#if SHARED_D
  __shared__ double d[N][N + PAD];
  if (threadIdx.y == 0 && threadIdx.x < N * N)
    d[threadIdx.x / N][threadIdx.x % N] = derivative[threadIdx.x];
#define D(row, col) d[row][col]
#else
#define D(row, col) derivative[(row) * N + (col)]
#endif
  __shared__ double all_values[ELEMENTS][N][N][N + PAD];
  __shared__ double all_fluxes[ELEMENTS][N][N][N + PAD];
  auto& value = all_values[threadIdx.y];
  auto& flux = all_fluxes[threadIdx.y];

#pragma unroll 1
  for (int round = 0; round < ROUNDS; round++) {
    const int element = (blockIdx.x * ROUNDS + round) * ELEMENTS + threadIdx.y;
    const int point = (k0 * N + j) * N + i;
    double result[kPoints] = {};
#pragma unroll
    for (int p = 0; p < kPoints; p++)
      value[k0 + p][j][i] = u[element * N * N * N + point + p * N * N];

#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      __syncthreads();
#pragma unroll
      for (int p = 0; p < kPoints; p++) {
        const int k = k0 + p;
        double slope = 0;
#pragma unroll kUnroll
        for (int l = 0; l < N; l++)
          slope += axis == 0   ? D(i, l) * value[k][j][l]
                   : axis == 1 ? D(j, l) * value[k][l][i]
                               : D(k, l) * value[l][j][i];
        flux[k][j][i] = slope * g[(element * 3 + axis) * N * N * N + point + p * N * N];
      }
      __syncthreads();
#pragma unroll
      for (int p = 0; p < kPoints; p++) {
        const int k = k0 + p;
#pragma unroll kUnroll
        for (int l = 0; l < N; l++)
          result[p] += axis == 0   ? D(l, i) * flux[k][j][l]
                       : axis == 1 ? D(l, j) * flux[k][l][i]
                                   : D(l, k) * flux[l][j][i];
      }
    }
#pragma unroll
    for (int p = 0; p < kPoints; p++) v[element * N * N * N + point + p * N * N] = result[p];
  }
}
