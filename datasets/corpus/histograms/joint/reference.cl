__kernel void joint_reference(__global uint* joint, __global const ushort* fixed,
                              __global const ushort* moving, int width, int height) {
  int i = get_global_id(1) * width + get_global_id(0);
  int side = 1 << BITS;
  atomic_inc(&joint[fixed[i] * side / 4096 * side + moving[i] * side / 4096]);
}
