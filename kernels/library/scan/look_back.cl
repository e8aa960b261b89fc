// One pass, by Merrill and Garland's decoupled look-back. Each work-group scans one block, and posts
// the block's total. It then adds up the earlier blocks' posts, and posts the sum up to its own end.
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
// fence is needed. Posts lie POST_STRIDE words apart.
typedef volatile __global ulong* posts_pointer;

HELPER void post(posts_pointer posts, int block, uint status, real value) {
#if DOUBLE
  posts[POST_STRIDE * block] = upsample(status, (uint)as_ulong(value));
  posts[POST_STRIDE * block + 1] = upsample(status, (uint)(as_ulong(value) >> 32));
#else
  posts[POST_STRIDE * block] = upsample(status, as_uint(value));
#endif
}

// Waits until the block's status is at least `least`, and returns that status.
HELPER uint await_post(posts_pointer posts, int block, uint least, real* value) {
  ulong low;
  ulong high;
  do {
    low = posts[POST_STRIDE * block];
    high = DOUBLE ? posts[POST_STRIDE * block + 1] : low;
  } while ((uint)(low >> 32) < least || low >> 32 != high >> 32);
#if DOUBLE
  *value = as_double(upsample((uint)high, (uint)low));
#else
  *value = as_float((uint)low);
#endif
  return low >> 32;
}

// Scratch buffers hold anything, such as the last launch's posts.
__kernel void scan_clear(__global ulong* posts, __global int* tickets, int blocks) {
  if (get_global_id(0) < blocks) post(posts, get_global_id(0), NOTHING, 0);
  if (get_global_id(0) == 0) *tickets = 0;
}

// Posts are added this many at a time, so that their loads overlap. It divides GROUP.
#define ADDED 16

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_look_back(__global real* restrict y, __global const real* restrict x, int n,
                    volatile __global ulong* posts, volatile __global int* tickets) {
  __local real sums[SUMS_SIZE];
  // The posts of the GROUP blocks before this one, and the place of the last running total in them.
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
  const int block = ticket;

  strip_lanes held[ROWS];
  const real total = scan_rows(held, sums, x, block * BLOCK, n);
  if (item == 0) post(posts, block, OWN_TOTAL, total);

  // The window's first block must have a running total, so that there is one to start from.
  const int earlier = block - GROUP + item;
  real posted = 0;
  const uint status =
      earlier < 0 ? RUNNING_TOTAL
                  : await_post(posts, earlier, item == 0 ? RUNNING_TOTAL : OWN_TOTAL, &posted);
  window[item] = posted;
  if (status == RUNNING_TOTAL) atomic_max(&nearest, item);
  barrier(CLK_LOCAL_MEM_FENCE);

  // Strictly from left to right. Every running total is then rounded as if each block had waited
  // for the one before, so the results do not depend on which of them were ready.
  if (item == 0) {
    const uint start = nearest;
    for (uint i = start / ADDED * ADDED; i < start; ++i) window[i] = 0;
    real sum = 0;
    for (uint first = start / ADDED * ADDED; first < GROUP; first += ADDED) {
#pragma unroll
      for (int i = 0; i < ADDED; ++i) sum += window[first + i];
    }
    post(posts, block, RUNNING_TOTAL, sum + total);
    before = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  write_rows(held, before, y, block * BLOCK, n);
}
