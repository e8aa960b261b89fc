/* A team of TEAM work-items quantises a block, and the grid strides over the blocks.
 * COMBINE says how a team finds its maximum: 0 by a tree, 1 by atomics, 2 by each reading all. */
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#if WIDTH == 1
typedef float vfloat;
typedef char vchar;
#define TO_LEVELS convert_char_sat_rte
#else
typedef PASTE(float, WIDTH) vfloat;
typedef PASTE(char, WIDTH) vchar;
#define TO_LEVELS PASTE(PASTE(convert_char, WIDTH), _sat_rte)
#endif

float largest(vfloat v)
{
  const float *part = (const float *)&v;
  float top = part[0];
  for (int i = 1; i < WIDTH; i++) top = fmax(top, part[i]);
  return top;
}

__kernel void quantise(__global vchar *levels, __global float *scales,
                       __global const vfloat *values, int blocks, int block, __local float8 *stash)
{
  /* Floats that are not negative sort as their bits do. */
  __local uint peaks[TEAMS][COMBINE == 1 ? 1 : TEAM];
  const int lane = get_local_id(0) % TEAM, team = get_local_id(0) / TEAM;
  const int vectors = block / WIDTH;
  __local vfloat *mine = (__local vfloat *)stash + (STASH ? team * vectors : 0);

  for (int first = get_group_id(0) * TEAMS; first < blocks; first += get_num_groups(0) * TEAMS) {
    const int b = first + team;
    const int todo = b < blocks ? vectors : 0;
    vfloat magnitude = (vfloat)(0.0f);
    for (int i = lane; i < todo; i += TEAM) {
      const vfloat v = values[b * vectors + i];
      if (STASH) mine[i] = v;
      magnitude = fmax(magnitude, fabs(v));
    }
    uint peak = as_uint(largest(magnitude));

#if COMBINE == 1
    if (lane == 0) peaks[team][0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&peaks[team][0], peak);
#else
    peaks[team][lane] = peak;
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
#if COMBINE == 0
    for (int d = TEAM / 2; d >= 1; d /= 2) {
      if (lane < d) peaks[team][lane] = max(peaks[team][lane], peaks[team][lane + d]);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    for (int i = 0; i < (COMBINE == 2 ? TEAM : 1); i++) peak = max(peak, peaks[team][i]);
    barrier(CLK_LOCAL_MEM_FENCE);

    /* The maximum lands in [64, 128). */
    const uint exponent = max(peak >> 23, 7u) - 6;
    const float inverse = as_float((254 - exponent) << 23);
    if (lane == 0 && b < blocks) scales[b] = as_float(exponent << 23);
    for (int i = lane; i < todo; i += TEAM)
      levels[b * vectors + i] = TO_LEVELS((STASH ? mine[i] : values[b * vectors + i]) * inverse);
  }
}
