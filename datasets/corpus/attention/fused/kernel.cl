// A work-group owns BR queries of one head. LANES work-items share RQ of them, and split first the
// BC keys of a tile and then the columns of the result.
#define TEAMS (BR / RQ)
#define KEYS (BC / LANES)
#define DIMS (HEAD_DIM / LANES)
#define PITCH (HEAD_DIM + PAD)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

void load_rows(__local float* tile, __global const float* src, int first, int rows, int seq) {
  const int tid = get_local_id(1) * LANES + get_local_id(0);
  for (int i = tid; i < rows * HEAD_DIM; i += LANES * TEAMS)
    tile[i / HEAD_DIM * PITCH + i % HEAD_DIM] =
        first + i / HEAD_DIM < seq ? src[first * HEAD_DIM + i] : 0.0f;
}

__kernel __attribute__((reqd_work_group_size(LANES, TEAMS, 1)))
void attention(__global float* out, __global const float* q, __global const float* k,
               __global const float* v, int seq, float scale) {
  __local float qs[BR * PITCH], kv[BC * PITCH], probs[BR][BC + PAD], shared[BR][LANES];
  const int lane = get_local_id(0), row0 = get_local_id(1) * RQ;
  const int head = get_group_id(0) * seq * HEAD_DIM;
  const int q0 = BR * (LONGEST_FIRST ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1));

  float acc[RQ][DIMS] = {{0.0f}}, top[RQ], total[RQ];
  EACH(r, RQ) {
    top[r] = -1e30f;
    total[r] = 0.0f;
  }
  load_rows(qs, q + head, q0, BR, seq);

  for (int k0 = 0; k0 < min(q0 + BR, seq); k0 += BC) {
    load_rows(kv, k + head, k0, BC, seq);
    barrier(CLK_LOCAL_MEM_FENCE);
    float s[RQ][KEYS] = {{0.0f}};
#pragma unroll UNROLL
    for (int d = 0; d < HEAD_DIM; d++) {
      EACH(j, KEYS) {
        const float key = kv[(j * LANES + lane) * PITCH + d];
        EACH(r, RQ) s[r][j] += qs[(row0 + r) * PITCH + d] * key;
      }
    }
    EACH(r, RQ) {
      float best = top[r];
      EACH(j, KEYS) {
        s[r][j] = k0 + j * LANES + lane <= q0 + row0 + r ? s[r][j] * scale : -1e30f;
        best = fmax(best, s[r][j]);
      }
      shared[row0 + r][lane] = best;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // The values take the keys' place, and earlier sums shrink to suit the new maximum.
    load_rows(kv, v + head, k0, BC, seq);
    EACH(r, RQ) {
      float best = top[r];
      EACH(l, LANES) best = fmax(best, shared[row0 + r][l]);
      const float shrink = exp(top[r] - best);
      top[r] = best;
      total[r] *= shrink;
      EACH(d, DIMS) acc[r][d] *= shrink;
      EACH(j, KEYS) {
        const float p = exp(s[r][j] - best);
        probs[row0 + r][j * LANES + lane] = p;
        total[r] += p;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
    for (int j = 0; j < BC; j++) {
      EACH(d, DIMS) {
        const float value = kv[j * PITCH + d * LANES + lane];
        EACH(r, RQ) acc[r][d] += probs[row0 + r][j] * value;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  EACH(r, RQ) shared[row0 + r][lane] = total[r];
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(r, RQ) {
    float sum = 0.0f;
    EACH(l, LANES) sum += shared[row0 + r][l];
    const float inverse = 1.0f / sum;
    const int query = q0 + row0 + r;
    if (query < seq) {
      EACH(d, DIMS) out[head + query * HEAD_DIM + d * LANES + lane] = acc[r][d] * inverse;
    }
  }
}
