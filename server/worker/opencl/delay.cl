// One work-item's chain of dependent steps, since OpenCL has no clock to wait for.
__kernel void delay(__global uint* out, uint steps) {
  uint value = steps;
  for (uint step = 0; step < steps; ++step) value = value * value + step;
  *out = value;
}
