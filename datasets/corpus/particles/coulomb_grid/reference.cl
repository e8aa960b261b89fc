__kernel void coulomb_reference(__global float* potential, __global const float4* atom, int atoms,
                                int nx, int ny, float spacing) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  float3 p = (float3)((float)x, (float)y, (float)z) * spacing - 1.0f;
  float sum = 0.0f;
  for (int k = 0; k < atoms; k++) {
    float3 d = p - atom[k].xyz;
    sum += atom[k].w / sqrt(dot(d, d) + 0.01f);
  }
  potential[(z * ny + y) * nx + x] = sum;
}
