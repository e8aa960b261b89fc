__kernel void min_label_reference(__global const int *offsets, __global const int *targets,
				  __global const int *label, __global int *new_label, int n,
				  int edges)
{
	int v = get_global_id(0);

	if (v >= n)
		return;

	int least = label[v];

	for (int e = offsets[v]; e < offsets[v + 1]; e++)
		least = min(least, label[targets[e]]);
	new_label[v] = least;
}
