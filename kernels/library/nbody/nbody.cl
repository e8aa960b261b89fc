// A work-item takes VW bodies, one in each lane. TY work-items share those, and each takes every
// TY-th of the others. With STAGED, the others come through local memory.

#define ITEMS (TX * TY)

#if UNROLL == 1
#define UNROLL_OTHERS _Pragma("unroll 1")
#elif UNROLL == 4
#define UNROLL_OTHERS _Pragma("unroll 4")
#else
#define UNROLL_OTHERS _Pragma("unroll 16")
#endif

HELPER void attract(const strip_lanes* own, real4 other, real softening, strip_lanes* pull) {
  const strip dx = other.x - own[0].whole;
  const strip dy = other.y - own[1].whole;
  const strip dz = other.z - own[2].whole;
  const strip inverse = rsqrt(dx * dx + (dy * dy + (dz * dz + softening)));
  const strip scale = (other.w * inverse) * (inverse * inverse);
  pull[0].whole += scale * dx;
  pull[1].whole += scale * dy;
  pull[2].whole += scale * dz;
}

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void nbody(__global const real4* restrict bodies, __global real4* restrict accelerations,
           real softening, int n) {
  __local real4 shared[ITEMS];
  const int first = get_group_id(0) * TX * VW + get_local_id(0);
  const int item = get_local_id(1) * TX + get_local_id(0);
  strip_lanes own[3];
  strip_lanes pull[3];
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    const real4 body = bodies[min(first + i * TX, n - 1)];
    own[0].lane[i] = body.x;
    own[1].lane[i] = body.y;
    own[2].lane[i] = body.z;
  }
  pull[0].whole = pull[1].whole = pull[2].whole = 0;

#if STAGED
  for (int start = 0; start < n; start += ITEMS) {
    // A body of no mass pulls nothing.
    shared[item] = start + item < n ? bodies[start + item] : (real4)0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_OTHERS
    for (int j = 0; j < TX; ++j) attract(own, shared[get_local_id(1) * TX + j], softening, pull);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#else
  UNROLL_OTHERS
  for (int j = get_local_id(1); j < n; j += TY) attract(own, bodies[j], softening, pull);
#endif

#pragma unroll
  for (int i = 0; i < VW; ++i) {
    real4 sum = (real4)(pull[0].lane[i], pull[1].lane[i], pull[2].lane[i], 0);
#if TY > 1
    shared[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < TX) {
      for (int j = 1; j < TY; ++j) sum += shared[j * TX + item];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (item < TX && first + i * TX < n) accelerations[first + i * TX] = sum;
  }
}
