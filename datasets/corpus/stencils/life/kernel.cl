// A work-item owns `span` columns of `strip` rows. With swar, it treats four cells as one
// little-endian word: no sum exceeds nine, so nothing carries from one byte to the next.
#if swar
typedef uint word;
#define ONES 0x01010101u
#define CELLS 4
#else
typedef uchar word;
#define ONES 1u
#define CELLS 1
#endif
#define WORDS (span / CELLS)
#define LAST_BYTE (8 * (CELLS - 1))

typedef struct {
  uint cell[WORDS];
  uint triple[WORDS];  // a cell plus its left and right neighbours
} Row;

static void read_row(Row* row, __global const uchar* line, int x, int w) {
  __global const word* words = (__global const word*)(line + x);
  const uint west = line[x == 0 ? w - 1 : x - 1];
  const uint east = line[x + span == w ? 0 : x + span];
#pragma unroll
  for (int k = 0; k < WORDS; k++) row->cell[k] = words[k];
#pragma unroll
  for (int k = 0; k < WORDS; k++) {
    uint l = k == 0 ? west : row->cell[k - 1] >> LAST_BYTE;
    uint r = (k == WORDS - 1 ? east : row->cell[k + 1]) << LAST_BYTE;
    if (swar) {
      l |= row->cell[k] << 8;
      r |= row->cell[k] >> 8;
    }
    row->triple[k] = l + row->cell[k] + r;
  }
}

// A cell lives if (neighbours | self) is three.
static uint rule(uint self, uint neighbours) {
  const uint v = neighbours | self;
  if (!swar) return v == 3;
  return v & (v >> 1) & ~(v >> 2) & ~(v >> 3) & ONES;
}

__kernel void life(__global uchar* restrict after, __global const uchar* restrict before, int w,
                   int h) {
  const int x = get_global_id(0) * span, first = get_global_id(1) * strip;
  if (x >= w) return;

  Row up, mid, down;
  for (int y = first; y < first + strip && y < h; y++) {
    if (slide != 0 && y > first) {
      up = mid;
      mid = down;
    } else {
      read_row(&up, before + (y == 0 ? h - 1 : y - 1) * w, x, w);
      read_row(&mid, before + y * w, x, w);
    }
    read_row(&down, before + (y == h - 1 ? 0 : y + 1) * w, x, w);

    __global word* out = (__global word*)(after + y * w + x);
#pragma unroll
    for (int k = 0; k < WORDS; k++)
      out[k] = rule(mid.cell[k], up.triple[k] + mid.triple[k] + down.triple[k] - mid.cell[k]);
  }
}
