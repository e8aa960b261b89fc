#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define TI (NB / REG_I)
#define TJ (NB / REG_J)
#define PANEL (K_MAJOR ? KB * (NB + SKEW) : NB * (KB + SKEW))

/* Where element (row, l) of a panel lies in local memory. */
int slot(int row, int l)
{
    return K_MAJOR ? l * (NB + SKEW) + row : row * (KB + SKEW) + l;
}

/* Copies NB rows and KB columns of A, with zeros outside the matrix. */
void load_panel(__local double *panel, __global const double *a, int n, int k, int row0, int l0)
{
    for (int e = get_local_id(1) * TJ + get_local_id(0); e < NB * KB; e += TI * TJ) {
        int row = e / KB, l = e % KB;
        panel[slot(row, l)] = row0 + row < n && l0 + l < k ? a[(row0 + row) * k + l0 + l] : 0.0;
    }
}

__kernel __attribute__((reqd_work_group_size(TJ, TI, 1)))
void dsyrk_lower(int n, int k, __global const double *a, double beta, __global double *c)
{
    __local double left[PANEL], right[PANEL];
    const int tj = get_local_id(0), ti = get_local_id(1);

#if PACKED_GRID
    /* Groups are numbered along the rows of the triangle of blocks. */
    const int t = get_group_id(0);
    int bi = (int)((sqrt(8.0f * t + 1.0f) - 1.0f) * 0.5f);
    if (bi * (bi + 1) / 2 > t) bi--;
    if ((bi + 1) * (bi + 2) / 2 <= t) bi++;
    const int bj = t - bi * (bi + 1) / 2;
#else
    const int bi = get_group_id(1), bj = get_group_id(0);
    if (bj > bi) return;
#endif

    double acc[REG_I][REG_J];
    for (int r = 0; r < REG_I; r++)
        for (int s = 0; s < REG_J; s++)
            acc[r][s] = 0.0;

    for (int l0 = 0; l0 < k; l0 += KB) {
        load_panel(left, a, n, k, bi * NB, l0);
        load_panel(right, a, n, k, bj * NB, l0);
        barrier(CLK_LOCAL_MEM_FENCE);

        #pragma unroll 4
        for (int l = 0; l < KB; l++) {
            double v[REG_J];
            for (int s = 0; s < REG_J; s++)
                v[s] = right[slot(tj + s * TJ, l)];
            for (int r = 0; r < REG_I; r++) {
                double u = left[slot(ti + r * TI, l)];
                for (int s = 0; s < REG_J; s++)
                    acc[r][s] += u * v[s];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    #pragma unroll
    for (int r = 0; r < REG_I; r++) {
        #pragma unroll
        for (int s = 0; s < REG_J; s++) {
            int i = bi * NB + ti + r * TI, j = bj * NB + tj + s * TJ;
            if (i < n && j <= i)
                c[i * n + j] = beta * c[i * n + j] + acc[r][s];
        }
    }
}
