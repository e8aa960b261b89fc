__kernel void push_reference(__global Particle* out, __global const Particle* in,
                             __global const Node* grid, int n, int side, int steps, float dt) {
  int i = get_global_id(0);
  if (i >= n) return;
  Particle p = in[i];
  for (int s = 0; s < steps; s++) {
    float3 at = ((float3)(p.x, p.y, p.z) + 1.0f) * (0.5f * side);
    int3 low = convert_int3(floor(at));
    float3 e = 0.0f, b = 0.0f;
    for (int z = low.z; z <= low.z + 1; z++)
      for (int y = low.y; y <= low.y + 1; y++)
        for (int x = low.x; x <= low.x + 1; x++) {
          float w = (1 - fabs(at.x - x)) * (1 - fabs(at.y - y)) * (1 - fabs(at.z - z));
          Node g = grid[((z & (side - 1)) * side + (y & (side - 1))) * side + (x & (side - 1))];
          e += w * (float3)(g.ex, g.ey, g.ez);
          b += w * (float3)(g.bx, g.by, g.bz);
        }
    boris(&p, e, b, dt);
  }
  out[i] = p;
}
