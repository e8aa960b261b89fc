// Tensors are [token][head][2 * HALF_DIM]. Element i is paired with element i + HALF_DIM.
#if VW == 1
#define floatV float
#elif VW == 2
#define floatV float2
#else
#define floatV float4
#endif
#define HALF_V (HALF_DIM / VW)

// A token's cosines, then its sines.
__kernel void fill_table(__global float* table, __global const int* position,
                         __constant float* frequency) {
  const int token = get_global_id(0) / HALF_DIM, i = get_global_id(0) % HALF_DIM;
  const float angle = position[token] * frequency[i];
  table[2 * token * HALF_DIM + i] = cos(angle);
  table[(2 * token + 1) * HALF_DIM + i] = sin(angle);
}

static floatV silu(floatV g) { return g / (1.0f + exp(-g)); }

__kernel void rotate_and_gate(__global floatV* restrict out, __global const floatV* restrict x,
                              __global const floatV* restrict gate, __global const int* position,
                              __global const floatV* frequency, __global const floatV* table,
                              const int tokens, const int heads) {
  const int group = get_group_id(0);
#if HEADS_FIRST
  const int headBlocks = (heads + HEADS_EACH - 1) / HEADS_EACH;
  const int tokenBlock = group / headBlocks, headBlock = group % headBlocks;
#else
  const int tokenBlocks = (tokens + TOKEN_THREADS - 1) / TOKEN_THREADS;
  const int tokenBlock = group % tokenBlocks, headBlock = group / tokenBlocks;
#endif
  const int token = tokenBlock * TOKEN_THREADS + get_local_id(1);
  if (token >= tokens) return;
  const int firstHead = headBlock * HEADS_EACH;
  const int lastHead = min(firstHead + HEADS_EACH, heads);

  for (int i = get_local_id(0); i < HALF_V; i += PAIR_THREADS) {
#if USE_TABLE
    const floatV c = table[2 * token * HALF_V + i], s = table[(2 * token + 1) * HALF_V + i];
#else
    const floatV angle = (float)position[token] * frequency[i];
    const floatV c = cos(angle), s = sin(angle);
#endif
    // The same angle serves every head.
    for (int head = firstHead; head < lastHead; ++head) {
      const int low = (token * heads + head) * 2 * HALF_V + i, high = low + HALF_V;
      const floatV a = x[low], b = x[high];
      out[low] = (a * c - b * s) * silu(gate[low]);
      out[high] = (a * s + b * c) * silu(gate[high]);
    }
  }
}
