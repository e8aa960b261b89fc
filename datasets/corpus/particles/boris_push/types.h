// The box is [-1, 1) along each axis. Positions are kept unwrapped.
typedef struct {
  float x, y, z, weight;
  float ux, uy, uz, charge;
} Particle;

typedef struct {
  float ex, ey, ez, phi;
  float bx, by, bz, rho;
} Node;

// Half a kick, a rotation about b, half a kick, and a drift.
void boris(Particle* p, float3 e, float3 b, float dt) {
  const float h = 0.5f * dt * p->charge;
  float3 u = (float3)(p->ux, p->uy, p->uz) + h * e;
  const float3 t = h * rsqrt(1.0f + dot(u, u)) * b;
  u += cross(u + cross(u, t), t) * (2.0f / (1.0f + dot(t, t))) + h * e;
  const float drift = dt * rsqrt(1.0f + dot(u, u));
  p->ux = u.x;
  p->uy = u.y;
  p->uz = u.z;
  p->x += drift * u.x;
  p->y += drift * u.y;
  p->z += drift * u.z;
}
