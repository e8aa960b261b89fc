// A work-group turns a TM x TN tile in local memory, so that it reads and writes whole lines.

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void transpose_tiled(__global const real* restrict a, __global real* restrict b, int m, int n,
                     int lda, int ldb) {
  __local real tile[TN][TM + PAD];
  const int first_row = get_group_id(ALONG_B) * TM;
  const int first_column = get_group_id(1 - ALONG_B) * TN;
  const bool is_inside = first_row + TM <= m && first_column + TN <= n;
  const uint item = get_local_id(0);

  strip_lanes held[TM * TN / (GROUP * VW)];
#define EACH_STRIP _Pragma("unroll") for (uint i = 0; i < TM * TN / (GROUP * VW); ++i)
#define ALONG(size) ((i * GROUP + item) % (size / VW) * VW)
#define ACROSS(size) ((i * GROUP + item) / (size / VW))
  if (is_inside) {
    EACH_STRIP {
      held[i].whole = LOAD_STRIP(a + (first_column + ACROSS(TM)) * lda + first_row + ALONG(TM));
    }
  } else {
    EACH_STRIP {
      const int column = min(first_column + (int)ACROSS(TM), n - 1);
      held[i].whole = load_clipped(a + column * lda, first_row + ALONG(TM), m, 0);
    }
  }
  EACH_STRIP {
#pragma unroll
    for (int j = 0; j < VW; ++j) tile[ACROSS(TM)][ALONG(TM) + j] = held[i].lane[j];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_STRIP {
    strip_lanes turned;
#pragma unroll
    for (int j = 0; j < VW; ++j) turned.lane[j] = tile[ALONG(TN) + j][ACROSS(TN)];
    const int row = first_row + ACROSS(TN);
    if (row < m) store_clipped(turned.whole, b + row * ldb, first_column + ALONG(TN), n);
  }
}
