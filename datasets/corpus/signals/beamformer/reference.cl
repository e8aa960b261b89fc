__kernel void beam_reference(__global float2* formed, __global const char2* samples,
                             __global const float2* weights, int beams, int times, int antennas) {
  int t = get_global_id(0), b = get_global_id(1), c = get_global_id(2);
  if (t >= times) return;
  float re = 0, im = 0;
  for (int a = 0; a < antennas; a++) {
    float2 s = convert_float2(samples[(c * antennas + a) * times + t]);
    float2 w = weights[(c * beams + b) * antennas + a];
    re += w.x * s.x + w.y * s.y;
    im += w.x * s.y - w.y * s.x;
  }
  formed[(c * beams + b) * times + t] = (float2)(re, im);
}
