__kernel void add(__global int* out, int rest) { out[get_global_id(0)] += rest; }
