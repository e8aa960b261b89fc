__kernel void nbody_reference(__global const real* bodies, __global real* accelerations,
                              real softening, int n) {
  const int i = get_global_id(0);
  if (i >= n) return;
  wide sum[4] = {0};
  for (int j = 0; j < n; ++j) {
    wide apart[3];
    wide square = softening;
    for (int axis = 0; axis < 3; ++axis) {
      apart[axis] = (wide)bodies[4 * j + axis] - bodies[4 * i + axis];
      square += apart[axis] * apart[axis];
    }
    const wide scale = bodies[4 * j + 3] / (square * sqrt(square));
    for (int axis = 0; axis < 3; ++axis) sum[axis] += scale * apart[axis];
  }
  for (int axis = 0; axis < 4; ++axis) accelerations[4 * i + axis] = sum[axis];
}
