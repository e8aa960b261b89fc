__kernel void fill(__global int* out, int start) { out[get_global_id(0)] = start + STEP; }
