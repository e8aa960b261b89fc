// One pass over memory, after Merrill and Garland's decoupled look-back. A work-group reads one block
// and posts its total. It then scans the block that lies `lag` before that one, which is still in the
// cache: it adds up the posts before that block, and posts the sum up to its end. With the lag, those
// posts are seldom waited for.
//
// A work-group takes its block by a ticket, so it waits only for groups that have already started,
// and the first waits for none. The device must keep running a group that it has started. OpenCL
// does not promise that, so the spec offers this variant only where it is known.

// What a block's post holds. It only ever moves down this list.
#define NOTHING 0
#define OWN_TOTAL 1
#define RUNNING_TOTAL 2

// A post is one 64-bit word for each 32 bits of its value, and every word also has the status. Such
// a word is read and written whole, so words that agree on the status are of one value, and no
// fence is needed.
#define WORDS (1 + DOUBLE)
typedef volatile __global ulong* posts_pointer;

HELPER void post(posts_pointer posts, int block, uint status, real value) {
#if DOUBLE
  posts[WORDS * block] = upsample(status, (uint)as_ulong(value));
  posts[WORDS * block + 1] = upsample(status, (uint)(as_ulong(value) >> 32));
#else
  posts[block] = upsample(status, as_uint(value));
#endif
}

// Waits until the block's status is at least `least`, and returns that status.
HELPER uint await_post(posts_pointer posts, int block, uint least, real* value) {
  ulong low;
  ulong high;
  do {
    low = posts[WORDS * block];
    high = DOUBLE ? posts[WORDS * block + 1] : low;
  } while ((uint)(low >> 32) < least || low >> 32 != high >> 32);
#if DOUBLE
  *value = as_double(upsample((uint)high, (uint)low));
#else
  *value = as_float((uint)low);
#endif
  return low >> 32;
}

// Scratch buffers hold anything, such as the last launch's posts.
__kernel void scan_clear(__global ulong* posts, __global int* tickets, int words) {
  if (get_global_id(0) < words) posts[get_global_id(0)] = NOTHING;
  if (get_global_id(0) == 0) *tickets = 0;
}

// Posts are added this many at a time, so that their loads overlap. It divides GROUP.
#define ADDED 16

// This work-item's share of the total of the block from x + first.
HELPER real add_rows(__global const real* x, int first, int end) {
  strip_lanes held[ROWS];
  read_rows(held, x, first, end);
  strip sum = held[0].whole;
#pragma unroll
  for (int row = 1; row < ROWS; ++row) sum += held[row].whole;
  return combine_lanes(sum);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_look_back(__global real* restrict y, __global const real* restrict x, int n, int lag,
                    volatile __global ulong* posts, volatile __global int* tickets) {
  __local real sums[SUMS_SIZE];
  // The posts of the block and of those before it, and the place of the last running total in them.
  __local real window[GROUP] __attribute__((aligned(32)));
  __local int nearest;
  __local int ticket;
  __local real before;
  const int item = get_local_id(0);
  if (item == 0) {
    ticket = atomic_inc(tickets);
    nearest = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int ahead = ticket;
  const bool has_ahead = ahead <= (n - 1) / BLOCK;
  const real total = combine_team(window, item, GROUP, has_ahead ? add_rows(x, ahead * BLOCK, n) : 0);
  if (item == 0 && has_ahead) post(posts, ahead, OWN_TOTAL, total);

  // The first `lag` groups scan nothing. They do not return, which PoCL 3.1 would miscompile.
  const int block = ahead - lag;
  const int end = block < 0 ? block * BLOCK : n;
  strip_lanes held[ROWS];
  scan_rows(held, sums, x, block * BLOCK, end);

  // The window's first block must have a running total, so that there is one to start from.
  const int earlier = block - (GROUP - 1) + item;
  real posted = 0;
  const uint status =
      earlier < 0 ? RUNNING_TOTAL
                  : await_post(posts, earlier, item == 0 ? RUNNING_TOTAL : OWN_TOTAL, &posted);
  window[item] = item < GROUP - 1 ? posted : 0;
  if (status == RUNNING_TOTAL) atomic_max(&nearest, item);
  barrier(CLK_LOCAL_MEM_FENCE);

  // Strictly from left to right. Every running total is then rounded as if each block had waited
  // for the one before, so the results do not depend on which of them were ready.
  if (item == GROUP - 1) {
    const uint start = nearest;
    for (uint i = start / ADDED * ADDED; i < start; ++i) window[i] = 0;
    real sum = 0;
    for (uint first = start / ADDED * ADDED; first < GROUP; first += ADDED) {
#pragma unroll
      for (int i = 0; i < ADDED; ++i) sum += window[first + i];
    }
    if (block >= 0) post(posts, block, RUNNING_TOTAL, sum + posted);
    before = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  write_rows(held, sums, before, y, block * BLOCK, end);
}
