// A work-group computes TM x TN results from tiles of A and B that it stages in local memory, TK
// deep. Each work-item keeps WM x WN of them in registers.
//
// The main loop checks no bounds. Rows and columns past the edge are read from the last real ones
// and never written, and the ragged tile along k is the first one.
//
// With TEAMS above 1, the work-group has that many teams, each of which covers all the results. They
// stage each tile together, share its depth among them, and add up their sums at the end.

#define ITEMS_M (TM / WM)
#define ITEMS_N (TN / WN)
// A staged tile has one row for each k.
#define A_ROW (TM + PAD * VW)
#define B_ROW (TN + PAD * VW)

typedef VECTOR(VN) run;
typedef union {
  run whole;
  real lane[VN];
} run_lanes;

// Reads this work-item's share of a tile. If it is `ragged`, it is zero from `depth` on.
HELPER void fetch(real* held, __global const real* x, uint step_outer, uint step_inner, uint first,
                  uint count, uint depth, bool ragged, uint tile, uint width, bool along_k) {
  const uint last = along_k ? count - 1 : (count - 1) / width * width;
#pragma unroll
  for (uint load = 0; load < LOADS(tile, width); ++load) {
    const uint outer = min(first + outer_of(load, tile, width, along_k), last);
    const uint inner = inner_of(load, tile, width, along_k);
    real4 value = 0;
    if (has_load(tile, width) && (!ragged || inner < depth)) {
      __global const real* from = x + (outer * step_outer + inner * step_inner);
      if (width == 4) value = *(__global const real4*)from;
      if (width == 2) value.xy = *(__global const real2*)from;
      if (width == 1) value.x = *from;
    }
    held[load * width] = value.x;
    if (width > 1) held[load * width + 1] = value.y;
    if (width > 2) held[load * width + 2] = value.z;
    if (width > 2) held[load * width + 3] = value.w;
  }
}

HELPER void stage(__local real* staged, uint row, const real* held, uint tile, uint width,
                  bool along_k) {
  if (!has_load(tile, width)) return;
#pragma unroll
  for (uint load = 0; load < LOADS(tile, width); ++load) {
    __local real* to = staged + inner_of(load, tile, width, along_k) * row +
                       outer_of(load, tile, width, along_k);
    const real* from = held + load * width;
    if (along_k || width == 1) {
#pragma unroll
      for (uint lane = 0; lane < width; ++lane) to[lane * row] = from[lane];
    } else if (width == 2) {
      *(__local real2*)to = (real2)(from[0], from[1]);
    } else {
      *(__local real4*)to = (real4)(from[0], from[1], from[2], from[3]);
    }
  }
}

// Reads the next `depth` of k, and moves past it.
#define FETCH_TILES(depth, ragged)                                                            \
  do {                                                                                        \
    fetch(held_a, a, STEP_OUTER(a, A_ALONG_K), STEP_INNER(a, A_ALONG_K), first_row, m, depth, \
          ragged, TM, A_WIDTH, A_ALONG_K);                                                    \
    fetch(held_b, b, STEP_OUTER(b, B_ALONG_K), STEP_INNER(b, B_ALONG_K), first_column, n,     \
          depth, ragged, TN, B_WIDTH, B_ALONG_K);                                             \
    a += (depth) * STEP_INNER(a, A_ALONG_K);                                                  \
    b += (depth) * STEP_INNER(b, B_ALONG_K);                                                  \
  } while (0)

#define STAGE_TILES(buffer)                                                       \
  do {                                                                            \
    stage(tile_a + (buffer) * TK * A_ROW, A_ROW, held_a, TM, A_WIDTH, A_ALONG_K); \
    stage(tile_b + (buffer) * TK * B_ROW, B_ROW, held_b, TN, B_WIDTH, B_ALONG_K); \
  } while (0)

// Leaves the teams' total with team 0. Each of the others adds its own to `passed` in turn.
HELPER void add_teams(strip sum[WN][WM / VW], __local strip* passed, uint team, uint member) {
#pragma unroll
  for (int turn = TEAMS - 1; turn >= 0; --turn) {
    if (team == turn) {
#pragma unroll
      for (int i = 0; i < WN * WM / VW; ++i) {
        strip* own = &sum[i % WN][i / WN];
        if (turn < TEAMS - 1) *own += passed[i * TEAM_SIZE + member];
        if (turn > 0) passed[i * TEAM_SIZE + member] = *own;
      }
    }
    if (turn > 0) barrier(CLK_LOCAL_MEM_FENCE);
  }
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void gemm_tiled(int m, int n, int k, OPERAND(a), OPERAND(b), TARGET) {
  FIND_LAYER();
  __local real tile_a[BUFFERS * TK * A_ROW] __attribute__((aligned(128)));
  __local real tile_b[BUFFERS * TK * B_ROW] __attribute__((aligned(128)));
  real held_a[LOADS(TM, A_WIDTH) * A_WIDTH];
  real held_b[LOADS(TN, B_WIDTH) * B_WIDTH];

  const int first_row = get_group_id(0) * TM;
  const int first_column = get_group_id(1) * TN;
  // Work-items fill bands that are BAND wide along m, so that a subgroup covers a squarer patch
  // and reads less local memory.
  const uint team = TEAMS > 1 ? get_local_id(0) / TEAM_SIZE : 0;
  const uint item = get_local_id(0) - team * TEAM_SIZE;
  const uint item_m = item / (BAND * ITEMS_N) * BAND + item % BAND;
  const uint item_n = item / BAND % ITEMS_N;

  strip sum[WN][WM / VW];
#pragma unroll
  for (int j = 0; j < WN; ++j) {
#pragma unroll
    for (int i = 0; i < WM / VW; ++i) sum[j][i] = 0;
  }

  a += a_offset;
  b += b_offset;
  const int tiles = (k + TK - 1) / TK;
  FETCH_TILES(k - (tiles - 1) * TK, true);
  STAGE_TILES(0);
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    const bool more = tile + 1 < tiles;
    const int buffer = tile & (BUFFERS - 1);
#if BUFFERS == 2
    if (more) FETCH_TILES(TK, false);
#endif
    const int first_p = team * (TK / TEAMS);
    __local const real* my_a = tile_a + (buffer * TK + first_p) * A_ROW + item_m * VW;
    __local const real* my_b = tile_b + (buffer * TK + first_p) * B_ROW + item_n * VN;
    UNROLL_K
    for (int p = 0; p < TK / TEAMS; ++p) {
      strip from_a[WM / VW];
      run_lanes from_b[WN / VN];
#pragma unroll
      for (int i = 0; i < WM / VW; ++i) {
        from_a[i] = *(__local const strip*)(my_a + p * A_ROW + i * ITEMS_M * VW);
      }
#pragma unroll
      for (int j = 0; j < WN / VN; ++j) {
        from_b[j].whole = *(__local const run*)(my_b + p * B_ROW + j * ITEMS_N * VN);
      }
#pragma unroll
      for (int j = 0; j < WN; ++j) {
#pragma unroll
        for (int i = 0; i < WM / VW; ++i) sum[j][i] += from_a[i] * from_b[j / VN].lane[j % VN];
      }
    }
#if BUFFERS == 2
    if (more) STAGE_TILES(1 - buffer);
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    if (more) {
      FETCH_TILES(TK, false);
      STAGE_TILES(0);
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#if TEAMS > 1
  __local strip passed[TM * TN / VW];
  add_teams(sum, passed, team, item);
  if (team > 0) return;
#endif
#pragma unroll
  for (int j = 0; j < WN; ++j) {
    const int column = first_column + (j / VN * ITEMS_N + item_n) * VN + j % VN;
    if (column < n) {
#pragma unroll
      for (int i = 0; i < WM / VW; ++i) {
        const int row = first_row + (i * ITEMS_M + item_m) * VW;
#if LAYERED
        *(__global strip*)(partial + row + column * partial_ld) = sum[j][i];
#else
        write_strip(sum[j][i], row, column, m, PASS_RESULT);
#endif
      }
    }
  }
}
