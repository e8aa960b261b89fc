/*
 * The work is balanced over edges: a work-item takes run_length consecutive ones, finds the vertex
 * that the first belongs to, and sends an atomic minimum for each vertex that it passes.
 */

__kernel void keep_labels(__global const int *label, __global int *new_label, int n)
{
	int v = get_global_id(0);

	if (v < n)
		new_label[v] = label[v];
}

/* The last vertex from lo to hi whose edges start at or before e. */
int owner_of(__global const int *offsets, int e, int lo, int hi)
{
	while (lo < hi) {
		int mid = (lo + hi + 1) / 2;

		if (offsets[mid] <= e)
			lo = mid;
		else
			hi = mid - 1;
	}
	return lo;
}

void offer(__global const int *label, __global int *new_label, int v, int least)
{
	if (!test_first || least < label[v])
		atomic_min(new_label + v, least);
}

__kernel void lower_labels(__global const int *offsets, __global const int *targets,
			   __global const int *label, __global int *new_label, int n, int edges)
{
	const int lid = get_local_id(0);
	const int base = get_group_id(0) * group_size * run_length;
	const int count = min(group_size * run_length, edges - base);
	int lo = 0, hi = n - 1;

#if staged
	__local int seen[group_size][run_length + run_pad];

	for (int t = lid; t < count; t += group_size)
		seen[t / run_length][t % run_length] = label[targets[base + t]];
#endif
#if narrow_search
	/* Two searches of the whole graph bound those of the rest of the group. */
	__local int bound[2];

	if (lid < 2)
		bound[lid] = owner_of(offsets, base + lid * (count - 1), lo, hi);
#endif
#if staged || narrow_search
	barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if narrow_search
	lo = bound[0];
	hi = bound[1];
#endif

	const int first = base + lid * run_length;
	const int mine = min(run_length, edges - first);

	if (mine <= 0)
		return;

	int v = owner_of(offsets, first, lo, hi);
	int boundary = offsets[v + 1];
	int least = INT_MAX;

	for (int j = 0; j < mine; j++) {
		if (first + j >= boundary) {
			offer(label, new_label, v, least);
			least = INT_MAX;
			while (first + j >= boundary && v < n - 1)
				boundary = offsets[++v + 1];
		}
#if staged
		least = min(least, seen[lid][j]);
#else
		least = min(least, label[targets[first + j]]);
#endif
	}
	offer(label, new_label, v, least);
}
