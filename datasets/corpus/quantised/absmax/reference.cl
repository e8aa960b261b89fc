__kernel void reference(__global char *levels, __global float *scales,
                        __global const float *values, int blocks, int block)
{
  const int b = get_global_id(0);
  if (b >= blocks) return;
  float peak = 0x1p-120f;
  for (int i = b * block; i < (b + 1) * block; i++) peak = fmax(peak, fabs(values[i]));
  const int exponent = ilogb(peak) - 6;
  scales[b] = ldexp(1.0f, exponent);
  const float inverse = ldexp(1.0f, -exponent);
  for (int i = b * block; i < (b + 1) * block; i++)
    levels[i] = (char)clamp(rint(values[i] * inverse), -128.0f, 127.0f);
}
