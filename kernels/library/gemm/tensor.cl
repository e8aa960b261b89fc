// The product on FP64 tensor cores. On an H100 those have the rate of the FP32 units, and come
// closer to it, since one instruction does the work of 32. Floats are widened on their way there,
// so no bit of an input is lost, and only a team's finished sums are rounded to float.
//
// A work-group computes TM x TN results. It copies tiles of A and B, TK deep, into BUFFERS places in
// local memory, ahead of their use. A warp computes 8 * WM x 4 * WN of the results. Edges and TEAMS
// are as in tiled.cl.

#define WARPS_M (TM / (8 * WM))
// The elements in 16 bytes. A lane takes that many of each slab's k.
#define PIECE (DOUBLE ? 2 : 4)
#define SLAB (4 * PIECE)
// A line is a row of A or a column of B. A lane reads this many neighbouring lines at once.
#define RUN(lines, along_k) ((along_k) ? 1 : (lines) < PIECE ? (lines) : PIECE)
// A slab is stored the way that its matrix is. The gaps keep the reads of a warp in different banks.
#define PITCH(tile) ((tile) + 2 * PIECE)
#define SLAB_SIZE(tile, along_k) (SLAB * ((along_k) ? (tile) : PITCH(tile)))
#define A_SIZE (TK / SLAB * SLAB_SIZE(TM, A_ALONG_K))
#define BUFFER_SIZE (A_SIZE + TK / SLAB * SLAB_SIZE(TN, B_ALONG_K))
// Work-groups go through C in bands of this many tiles along m, so that those that run together
// share more of what they read.
#define BAND 16

HELPER uint place_of(uint line, uint depth, uint tile, bool along_k) {
  const uint slab = depth / SLAB * SLAB_SIZE(tile, along_k);
  if (along_k) return slab + line * SLAB + depth % SLAB;
  return slab + (depth % PIECE * 4 + depth % SLAB / PIECE) * PITCH(tile) + line;
}

// Starts this work-item's share of a tile, `width` elements at a time. It is zero from `depth` on.
HELPER void fetch(__local real* staged, __global const real* x, uint step_outer, uint step_inner,
                  uint first, uint count, uint depth, bool ragged, uint tile, uint width,
                  bool along_k) {
  const uint last = along_k ? count - 1 : (count - 1) / width * width;
  if (!has_load(tile, width)) return;
#pragma unroll
  for (uint load = 0; load < LOADS(tile, width); ++load) {
    const uint line = outer_of(load, tile, width, along_k);
    const uint inner = inner_of(load, tile, width, along_k);
    const bool present = !ragged || inner < depth;
    start_copy(staged + place_of(line, inner, tile, along_k),
               x + (min(first + line, last) * step_outer + (present ? inner : 0) * step_inner),
               width * sizeof(real), present);
  }
}

// Starts the next `depth` of k, and moves past it.
#define FETCH_TILES(buffer, depth, ragged)                                                      \
  do {                                                                                          \
    __local real* to = staged + (buffer) * BUFFER_SIZE;                                         \
    fetch(to, a, STEP_OUTER(a, A_ALONG_K), STEP_INNER(a, A_ALONG_K), first_row, m, depth,       \
          ragged, TM, A_WIDTH, A_ALONG_K);                                                      \
    fetch(to + A_SIZE, b, STEP_OUTER(b, B_ALONG_K), STEP_INNER(b, B_ALONG_K), first_column, n,  \
          depth, ragged, TN, B_WIDTH, B_ALONG_K);                                               \
    a += (depth) * STEP_INNER(a, A_ALONG_K);                                                    \
    b += (depth) * STEP_INNER(b, B_ALONG_K);                                                    \
  } while (0)

// Among the warp's lines, number i of those that the lanes 4 * g to 4 * g + 3 hold.
HELPER uint line_of(uint i, uint g, uint run) { return (i / run * 8 + g) * run + i % run; }

// A lane's part of a slab: PIECE of k for each of its `lines` lines.
HELPER void read_slab(real held[][PIECE], __local const real* slab, uint first, uint g, uint t,
                      uint lines, uint tile, bool along_k) {
  const uint run = RUN(lines, along_k);
  const uint width = along_k ? PIECE : run;
  __local const real* own = slab + place_of(first + g * run, t * PIECE, tile, along_k);
#pragma unroll
  for (uint p = 0; p < PIECE; p += along_k ? PIECE : 1) {
#pragma unroll
    for (uint i = 0; i < lines; i += run) {
      __local const real* from = own + place_of(i * 8, p, tile, along_k);
      real4 value = 0;
      if (width == 4) value = *(__local const real4*)from;
      if (width == 2) value.xy = *(__local const real2*)from;
      if (width == 1) value.x = *from;
      held[i][p] = value.x;
      if (width > 1) held[i + !along_k][p + along_k] = value.y;
      if (width > 2) held[i + 2 * !along_k][p + 2 * along_k] = value.z;
      if (width > 2) held[i + 3 * !along_k][p + 3 * along_k] = value.w;
    }
  }
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void gemm_tensor(int m, int n, int k, OPERAND(a), OPERAND(b), TARGET) {
  FIND_LAYER();
  __local real staged[BUFFERS * BUFFER_SIZE] __attribute__((aligned(128)));

  const uint band_tiles = BAND * (uint)get_num_groups(1);
  const uint number = get_group_id(1) * get_num_groups(0) + get_group_id(0);
  const uint band = number / band_tiles * BAND;
  const uint band_width = min((uint)BAND, (uint)get_num_groups(0) - band);
  const int first_row = (band + number % band_tiles % band_width) * TM;
  const int first_column = number % band_tiles / band_width * TN;

  const uint team = TEAMS > 1 ? get_local_id(0) / TEAM_SIZE : 0;
  const uint item = get_local_id(0) - team * TEAM_SIZE;
  const uint warp_row = item / 32 % WARPS_M * 8 * WM;
  const uint warp_column = item / 32 / WARPS_M * 4 * WN;
  const uint g = item % 32 / 4;
  const uint t = item % 4;

  double sum[WM / 2][WN / 2][4];
#pragma unroll
  for (int i = 0; i < WM * WN; ++i) sum[i / (2 * WN)][i / 4 % (WN / 2)][i % 4] = 0;

  a += a_offset;
  b += b_offset;
  const int tiles = (k + TK - 1) / TK;
  FETCH_TILES(0, k - (tiles - 1) * TK, true);
  end_batch();
#pragma unroll
  for (int tile = 1; tile < BUFFERS - 1; ++tile) {
    if (tile < tiles) FETCH_TILES(tile, TK, false);
    end_batch();
  }

  uint buffer = 0;
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    AWAIT_BATCHES(BUFFERS - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int turn = 0; turn < TK / SLAB / TEAMS; ++turn) {
      const uint slab = turn * TEAMS + team;
      __local const real* from = staged + buffer * BUFFER_SIZE;
      real from_a[WM][PIECE];
      real from_b[WN / 2][PIECE];
      read_slab(from_a, from + slab * SLAB_SIZE(TM, A_ALONG_K), warp_row, g, t, WM, TM, A_ALONG_K);
      read_slab(from_b, from + A_SIZE + slab * SLAB_SIZE(TN, B_ALONG_K), warp_column, g, t, WN / 2,
                TN, B_ALONG_K);
      if (turn == 0) {
        // Into the buffer that the tile before this one has left.
        if (tile + BUFFERS - 1 < tiles) FETCH_TILES((buffer ? buffer : BUFFERS) - 1, TK, false);
        end_batch();
      }
#pragma unroll
      for (int p = 0; p < PIECE; p += 2) {
#pragma unroll
        for (int i = 0; i < WM; i += 2) {
#pragma unroll
          for (int j = 0; j < WN / 2; ++j) {
            multiply_fragments(
                sum[i / 2][j],
                (double4)(from_a[i][p], from_a[i + 1][p], from_a[i][p + 1], from_a[i + 1][p + 1]),
                (double2)(from_b[j][p], from_b[j][p + 1]));
          }
        }
      }
    }
    buffer = buffer + 1 < BUFFERS ? buffer + 1 : 0;
  }

  strip_lanes results[WN][WM / VW];
#pragma unroll
  for (int j = 0; j < WN; ++j) {
#pragma unroll
    for (int i = 0; i < WM; ++i) results[j][i / VW].lane[i % VW] = sum[i / 2][j / 2][i % 2 * 2 + j % 2];
  }
#if TEAMS > 1
  __local strip* passed = (__local strip*)staged + item;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < WN * WM / VW; ++i) {
    if (team > 0) passed[(i * (TEAMS - 1) + team - 1) * TEAM_SIZE] = results[i % WN][i / WN].whole;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team > 0) return;
#pragma unroll
  for (int i = 0; i < WN * WM / VW * (TEAMS - 1); ++i) {
    results[i / (TEAMS - 1) % WN][i / (TEAMS - 1) / WN].whole += passed[i * TEAM_SIZE];
  }
#endif
#pragma unroll
  for (int j = 0; j < WN; ++j) {
    const int column =
        first_column + warp_column + line_of(j / 2, 2 * t + j % 2, RUN(WN / 2, B_ALONG_K));
    if (column >= n) continue;
#pragma unroll
    for (int i = 0; i < WM / VW; ++i) {
      const int row = first_row + warp_row + line_of(i * VW, g, VW);
#if LAYERED
      *(__global strip*)(partial + row + column * partial_ld) = results[j][i].whole;
#else
      write_strip(results[j][i].whole, row, column, m, PASS_RESULT);
#endif
    }
  }
}
