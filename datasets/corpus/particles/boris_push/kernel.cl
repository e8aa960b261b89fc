// PARTICLE_IO: 0 copies structs, 1 moves two float4s, 2 transposes through local memory.

void add_node(__global const Node* node, float w, float3* e, float3* b) {
#if FIELD_WIDTH == 4
  __global const float4* v = (__global const float4*)node;
  const float4 ve = v[0], vb = v[1];
  *e += w * ve.xyz;
  *b += w * vb.xyz;
#elif FIELD_WIDTH == 2
  __global const float2* v = (__global const float2*)node;
  *e += w * (float3)(v[0], node->ez);
  *b += w * (float3)(v[2], node->bz);
#else
  *e += w * (float3)(node->ex, node->ey, node->ez);
  *b += w * (float3)(node->bx, node->by, node->bz);
#endif
}

void advance(Particle* p, __global const Node* grid, int side, int steps, float dt) {
  while (steps-- > 0) {
    const float3 at = ((float3)(p->x, p->y, p->z) + 1.0f) * (0.5f * side);
    const float3 low = floor(at), f = at - low;
    const int3 cell = convert_int3(low);
    float3 e = 0.0f, b = 0.0f;
#pragma unroll CORNER_UNROLL
    for (int c = 0; c < 8; ++c) {
      const int3 node = (cell + (int3)(c & 1, (c >> 1) & 1, c >> 2)) & (side - 1);
      const float w =
          (c & 1 ? f.x : 1.0f - f.x) * (c & 2 ? f.y : 1.0f - f.y) * (c & 4 ? f.z : 1.0f - f.z);
      add_node(grid + (node.z * side + node.y) * side + node.x, w, &e, &b);
    }
    boris(p, e, b, dt);
  }
}

__kernel void push(__global Particle* restrict out, __global const Particle* restrict in,
                   __global const Node* restrict grid, int n, int side, int steps, float dt) {
  const int tid = get_local_id(0);
  const int first = get_group_id(0) * GROUP * PER_ITEM;
#if PARTICLE_IO == 2
  __local float words[GROUP * 9];  // 9 words a particle avoid bank conflicts
  for (int base = first; base < min(n, first + GROUP * PER_ITEM); base += GROUP) {
    const int count = min(GROUP, n - base);
    for (int w = tid; w < 8 * count; w += GROUP)
      words[w + w / 8] = ((__global const float*)(in + base))[w];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tid < count) {
      __local float* m = words + 9 * tid;
      Particle p = {m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7]};
      advance(&p, grid, side, steps, dt);
      vstore3((float3)(p.x, p.y, p.z), 0, m);
      vstore3((float3)(p.ux, p.uy, p.uz), 0, m + 4);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int w = tid; w < 8 * count; w += GROUP)
      ((__global float*)(out + base))[w] = words[w + w / 8];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#else
  for (int k = 0; k < PER_ITEM; ++k) {
    const int i = first + (CONTIGUOUS ? tid * PER_ITEM + k : k * GROUP + tid);
    if (i >= n) return;
#if PARTICLE_IO == 1
    const float4 r = ((__global const float4*)in)[2 * i];
    const float4 u = ((__global const float4*)in)[2 * i + 1];
    Particle p = {r.x, r.y, r.z, r.w, u.x, u.y, u.z, u.w};
    advance(&p, grid, side, steps, dt);
    ((__global float4*)out)[2 * i] = (float4)(p.x, p.y, p.z, p.weight);
    ((__global float4*)out)[2 * i + 1] = (float4)(p.ux, p.uy, p.uz, p.charge);
#else
    Particle p = in[i];
    advance(&p, grid, side, steps, dt);
    out[i] = p;
#endif
  }
#endif
}
