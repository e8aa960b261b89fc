// Each work-group reduces every `step`th block of UNROLL x GROUP strips, from `first` to `end`.

#if DOT
#define INPUTS __global const real *restrict x, __global const real *restrict y
#define TERM(load) (load(x) * load(y))
#else
#define INPUTS __global const real* restrict x
#define TERM(load) load(x)
#endif

#define BLOCK (UNROLL * GROUP * VW)
#define WHOLE(from) LOAD_STRIP(from + at + i * GROUP * VW)
#define CLIPPED(from) load_clipped(from, at, end, IDENTITY)

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(__global real* out, INPUTS, int n, int spacing, int span, int step) {
  __local real slots[GROUP];
  const int item = get_local_id(0);
  int first = get_group_id(0) * spacing;
  const int end = first + min(span, n - first);

  strip sums[UNROLL];
#pragma unroll
  for (int i = 0; i < UNROLL; ++i) sums[i] = IDENTITY;
  for (; first + BLOCK <= end; first += step) {
    const int at = first + item * VW;
#pragma unroll
    for (int i = 0; i < UNROLL; ++i) sums[i] = COMBINE(sums[i], TERM(WHOLE));
  }
  strip sum = sums[0];
#pragma unroll
  for (int i = 1; i < UNROLL; ++i) sum = COMBINE(sum, sums[i]);
  for (int at = first + item * VW; at < end; at += GROUP * VW) sum = COMBINE(sum, TERM(CLIPPED));

  const real result = combine_team(slots, item, GROUP, combine_lanes(sum));
  if (item == 0) out[get_group_id(0)] = result;
}

#define JOINERS 256

__kernel __attribute__((reqd_work_group_size(JOINERS, 1, 1)))
void reduce_join(__global real* out, __global const real* partial, int count) {
  __local real slots[JOINERS];
  const int item = get_local_id(0);
  real sum = IDENTITY;
  for (int i = item; i < count; i += JOINERS) sum = COMBINE(sum, partial[i]);
  sum = combine_team(slots, item, JOINERS, sum);
  if (item == 0) *out = sum;
}
