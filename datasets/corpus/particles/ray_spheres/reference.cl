int dot3(int4 a, int4 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

__kernel void nearest_reference(__global float* depth, __global const char4* origin,
                                __global const char4* heading, __global const char4* sphere,
                                int rays, int spheres) {
  int i = get_global_id(0);
  if (i >= rays) return;
  int4 from = convert_int4(origin[i]), dir = convert_int4(heading[i]);
  float nearest = 1000.0f;
  for (int k = 0; k < spheres; k++) {
    int4 s = convert_int4(sphere[k]), to = s - from;
    int radius = (s.w & 7) + 1;
    int a = dot3(dir, dir), b = dot3(to, dir), c = dot3(to, to) - radius * radius;
    int disc = b * b - a * c;
    if (disc >= 0 && b > 0 && c > 0) nearest = fmin(nearest, (b - sqrt((float)disc)) / a);
  }
  depth[i] = nearest;
}
