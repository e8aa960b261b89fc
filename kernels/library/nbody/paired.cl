// Computes each pair once, and pulls both of its bodies. The bodies are cut into blocks. A work-group
// takes one block as its own, and the block `offset` further on as the others.
//
// Each row of the grid has two rows of `partial` to add to: one for the own blocks, and one for the
// others. No two work-groups of a launch share a place there, so the sums have a fixed order.

#define BLOCK (TX * VW)

HELPER real4 body_or_nothing(__global const real4* bodies, int index, int n) {
  // A body of no mass pulls nothing.
  return index < n ? bodies[index] : (real4)0;
}

HELPER void add_pull(__global real4* row, int index, int n, real4 pull, bool is_first) {
  if (index < n) row[index] = is_first ? pull : row[index] + pull;
}

__kernel __attribute__((reqd_work_group_size(TX, 1, 1)))
void nbody_pairs(__global const real4* restrict bodies, __global real4* restrict partial,
                 real softening, int n, int first_offset) {
  __local real4 others[UNROLL][TX];
  __local real4 reactions[UNROLL][TX];
  const uint item = get_local_id(0);
  const int blocks = get_num_groups(0);
  const int offset = first_offset + get_group_id(1);
  const int first_own = get_group_id(0) * BLOCK + item;
  const int first_other = (get_group_id(0) + offset) % blocks * BLOCK + item;
  // Then these pairs are also met the other way round.
  const bool is_mirrored = 2 * offset % blocks == 0;
  partial += 2 * get_group_id(1) * n;

  real4 own[VW];
  real4 pull[VW];
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    own[i] = body_or_nothing(bodies, first_own + i * TX, n);
    pull[i] = 0;
  }

#pragma unroll 1
  for (int done = 0; done < VW; done += UNROLL) {
#pragma unroll
    for (int j = 0; j < UNROLL; ++j) {
      others[j][item] = body_or_nothing(bodies, first_other + (done + j) * TX, n);
      reactions[j][item] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // The work-items go round the places, so each has one to itself at every step.
#pragma unroll 1
    for (uint step = 0; step < TX; ++step) {
      const uint place = (item + step) % TX;
#pragma unroll
      for (int j = 0; j < UNROLL; ++j) {
        const real4 other = others[j][place];
        real4 reaction = reactions[j][place];
#pragma unroll
        for (int i = 0; i < VW; ++i) {
          const real4 d = other - own[i];
          const real inverse = rsqrt(d.x * d.x + (d.y * d.y + (d.z * d.z + softening)));
          // The cube alone would save a product, but underflows at a planet's distance in metres.
          const real square = inverse * inverse;
          pull[i].xyz += other.w * inverse * square * d.xyz;
          reaction.xyz -= own[i].w * inverse * square * d.xyz;
        }
        reactions[j][place] = reaction;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int j = 0; j < UNROLL; ++j) {
      add_pull(partial + n, first_other + (done + j) * TX, n,
               is_mirrored ? (real4)0 : reactions[j][item], first_offset == 0);
    }
  }
#pragma unroll
  for (int i = 0; i < VW; ++i) add_pull(partial, first_own + i * TX, n, pull[i], first_offset == 0);
}

__kernel void nbody_join(__global const real4* restrict partial,
                         __global real4* restrict accelerations, int n, int rows) {
  const int body = get_global_id(0);
  if (body >= n) return;
  real4 sum = 0;
#pragma unroll 4
  for (int row = 0; row < rows; ++row) sum += partial[row * n + body];
  accelerations[body] = sum;
}
