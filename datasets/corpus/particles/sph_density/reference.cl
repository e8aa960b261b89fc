__kernel void sph_reference(__global float* density, __global const float4* particle,
                            __global const int* filled, int cx, int cy, int cz) {
  int x = get_global_id(0) / CAPACITY, slot = get_global_id(0) % CAPACITY;
  int y = get_global_id(1), z = get_global_id(2);
  int cell = (z * cy + y) * cx + x;
  float3 me = particle[cell * CAPACITY + slot].xyz;
  float rho = 0.0f;
  for (int k = 0; k < 27 && slot < filled[cell]; k++) {
    int3 o = (int3)(k % 3, k / 3 % 3, k / 9) - 1;
    int other = ((z + o.z + cz) % cz * cy + (y + o.y + cy) % cy) * cx + (x + o.x + cx) % cx;
    for (int s = 0; s < filled[other]; s++) {
      float4 q = particle[other * CAPACITY + s];
      float3 d = q.xyz + convert_float3(o) - me;
      float t = fmax(1.0f - dot(d, d), 0.0f);
      rho += q.w * t * t * t;
    }
  }
  density[cell * CAPACITY + slot] = 1.5666815f * rho;
}
