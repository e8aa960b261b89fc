__kernel void lj_reference(__global float4* force, __global const float4* pos,
                           __global const short* list, __global const int* count, int n,
                           int slots, float cutoff2) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 sum = 0.0f;
  for (int k = 0; k < count[i]; k++) {
    float3 d = pos[i].xyz - pos[clamp(i + list[i * slots + k], 0, n - 1)].xyz;
    float r2 = dot(d, d), s = r2 + 0.9f, s3 = s * s * s;
    float fade = fmax(1.0f - r2 / cutoff2, 0.0f);
    sum.xyz += fade * (48.0f / (s3 * s3) - 24.0f / s3) / s * d;
    sum.w += fade * (4.0f / (s3 * s3) - 4.0f / s3);
  }
  force[i] = sum;
}
