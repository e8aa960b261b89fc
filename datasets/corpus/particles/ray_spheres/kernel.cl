// The coordinates are small integers, so the hit test is exact in floats.
// The rows of a work-group share its rays and split the spheres between them.
#define MISS 1000.0f

typedef struct {
    float3 from, dir;
    float length2, nearest;
} Ray;

// The centre, and the squared radius. The low bits of w hold the radius less one.
static float4 unpack(char4 s) {
    int radius = (s.w & 7) + 1;
    return (float4)(convert_float3(s.xyz), (float)(radius * radius));
}

static void intersect(Ray *ray, float4 s) {
    float3 to = s.xyz - ray->from;
    float b = to.x * ray->dir.x + to.y * ray->dir.y + to.z * ray->dir.z;
    float c = to.x * to.x + to.y * to.y + to.z * to.z - s.w;
    float disc = b * b - ray->length2 * c;
    if (disc >= 0.0f && b > 0.0f && c > 0.0f)
        ray->nearest = fmin(ray->nearest, c / (b + sqrt(disc)));
}

kernel void nearest_hit(global float *depth, global const char4 *origin,
                        global const char4 *heading, global const char4 *sphere, int rays,
                        int spheres) {
    int lx = get_local_id(0), part = get_local_id(1);
    int first = get_group_id(0) * WG_RAYS * RAYS + lx;

    Ray ray[RAYS];
    #pragma unroll
    for (int r = 0; r < RAYS; r++) {
        int i = min(first + r * WG_RAYS, rays - 1);
        ray[r].from = convert_float4(origin[i]).xyz;
        ray[r].dir = convert_float4(heading[i]).xyz;
        ray[r].length2 = dot(ray[r].dir, ray[r].dir);
        ray[r].nearest = MISS;
    }

#if TILE == 0
    #pragma unroll UNROLL
    for (int k = part; k < spheres; k += WG_SPLIT) {
        float4 s = unpack(sphere[k]);
        #pragma unroll
        for (int r = 0; r < RAYS; r++) intersect(&ray[r], s);
    }
#else
#if PLANAR
    local float xs[TILE], ys[TILE], zs[TILE], ws[TILE];
#define PUT(k, s) (xs[k] = s.x, ys[k] = s.y, zs[k] = s.z, ws[k] = s.w)
#define GET(k) (float4)(xs[k], ys[k], zs[k], ws[k])
#else
    local float4 tile[TILE];
#define PUT(k, s) (tile[k] = s)
#define GET(k) tile[k]
#endif
    for (int base = 0; base < spheres; base += TILE) {
        int count = min(TILE, spheres - base);
        for (int k = part * WG_RAYS + lx; k < count; k += WG_RAYS * WG_SPLIT) {
            float4 s = unpack(sphere[base + k]);
            PUT(k, s);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll UNROLL
        for (int k = part; k < count; k += WG_SPLIT) {
            float4 s = GET(k);
            #pragma unroll
            for (int r = 0; r < RAYS; r++) intersect(&ray[r], s);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif

#if WG_SPLIT > 1
    local float best[WG_SPLIT][RAYS][WG_RAYS];
    #pragma unroll
    for (int r = 0; r < RAYS; r++) best[part][r][lx] = ray[r].nearest;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int r = part; r < RAYS; r += WG_SPLIT) {
        float t = MISS;
        for (int p = 0; p < WG_SPLIT; p++) t = fmin(t, best[p][r][lx]);
        if (first + r * WG_RAYS < rays) depth[first + r * WG_RAYS] = t;
    }
#else
    #pragma unroll
    for (int r = 0; r < RAYS; r++)
        if (first + r * WG_RAYS < rays) depth[first + r * WG_RAYS] = ray[r].nearest;
#endif
}
