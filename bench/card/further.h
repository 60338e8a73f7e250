// Further kernels of the same kinds as those in kernels.h, which comes first. Their mean is given apart.

kernel void layer_norm(int width, const float* in, const float* gain, const float* bias, float* out) {
  local float a[8], b[8];
  in += blockIdx.x * width, out += blockIdx.x * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += in[i], squares += in[i] * in[i];
  const float mean = over_block(sum, a, [](float x, float y) { return x + y; }) / width;
  squares = over_block(squares, b, [](float x, float y) { return x + y; });
  const float deviation = sqrtf(squares / width - mean * mean + 1e-5f);
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = (in[i] - mean) / deviation * gain[i] + bias[i];
}

kernel void rotary(int width, float base, const float2* in, float2* out) {
  const int position = ITEM / width, pair = ITEM % width;
  float s, c;
  sincosf(position * powf(base, -float(pair) / width), &s, &c);
  const float2 v = in[ITEM];
  out[ITEM] = {v.x * c - v.y * s, v.x * s + v.y * c};
}

kernel void softplus(int n, const float* in, float* out) {
  for (int i = ITEM; i < n; i += gridDim.x * blockDim.x) {
    const float x = 12 * in[i] - 6;
    out[i] = log1pf(expf(x)) + x / (1 + expf(-x));
  }
}

kernel void box_muller(int paths, const unsigned* seeds, float* out) {
  unsigned state = seeds[ITEM] | 1;
  float sum = 0;
  for (int path = 0; path < paths; path++) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    const float u = ((state >> 8) + 1) * 0x1p-24f;
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    const float normal = sqrtf(-2 * logf(u)) * cosf(6.2831853f * (state >> 8) * 0x1p-24f);
    sum += fmaxf(expf(0.2f * normal) - 1, 0.0f);
  }
  out[ITEM] = sum / paths;
}

kernel void kepler_f64(int steps, const double* anomaly, double* out) {
  const double mean = 6 * anomaly[ITEM];
  double e = mean;
  for (int step = 0; step < steps; step++) e -= (e - 0.3 * sin(e) - mean) / (1 - 0.3 * cos(e));
  out[ITEM] = e;
}

kernel void power_law_f64(double index, const double* in, double* out) {
  const double x = 0.5 + in[ITEM];
  out[ITEM] = pow(x, index) + atan(x) * tanh(x);
}

kernel void colour_space(const float* in, float* out) {
  float f[3];
  for (int c = 0; c < 3; c++) {
    const float t = in[3 * ITEM + c];
    f[c] = t > 0.008856f ? cbrtf(t) : 7.787f * t + 16.0f / 116;
  }
  out[3 * ITEM] = 116 * f[1] - 16, out[3 * ITEM + 1] = 5 * (f[0] - f[1]), out[3 * ITEM + 2] = 2 * (f[1] - f[2]);
}

kernel void odd_functions(const float* in, float* out) {
  const float x = in[ITEM];
  out[ITEM] = tanf(x) + acosf(x) + sinhf(x) + expm1f(x) + log10f(x + 1) + exp2f(x) + fmodf(7 * x, 8.3f) + erfcf(x);
}

kernel void wide_index(long rows, long columns, const float* in, float* out) {
  for (long i = ITEM; i < rows * columns; i += long(gridDim.x) * blockDim.x) out[i] = in[i % columns * rows + i / columns];
}

kernel void euclid(const unsigned* a, const unsigned* b, unsigned* out) {
  unsigned x = a[ITEM] >> 8, y = b[ITEM] >> 8;
  while (y) {
    const unsigned rest = x % y;
    x = y, y = rest;
  }
  out[ITEM] = x;
}

kernel void chebyshev(int terms, const double* weights, const double* in, double* out) {
  const double x = in[ITEM] - 0.5;
  double b1 = 0, b2 = 0;
  for (int k = terms - 1; k > 0; k--) {
    const double b = 2 * x * b1 - b2 + weights[k];
    b2 = b1, b1 = b;
  }
  out[ITEM] = x * b1 - b2 + weights[0];
}

kernel void gaussians(int count, const float* table, const float2* points, float* out) {
  const float2 p = points[ITEM];
  float sum = 0;
  for (int k = 0; k < count; k++) {
    const float dx = p.x - table[4 * k], dy = p.y - table[4 * k + 1], width = 0.1f + table[4 * k + 2];
    sum += table[4 * k + 3] * expf(-(dx * dx + dy * dy) / (2 * width * width));
  }
  out[ITEM] = logf(sum);
}

kernel void direct_convolution(int side, int channels, int size, const float* weights, const float* in, float* out) {
  float sum = 0;
  for (int c = 0; c < channels; c++)
    for (int y = 0; y < size; y++)
      for (int x = 0; x < size; x++) {
        const int row = ROW + y - size / 2, column = COLUMN + x - size / 2;
        if (row >= 0 && row < side && column >= 0 && column < side)
          sum += weights[(c * size + y) * size + x] * in[(c * side + row) * side + column];
      }
  out[ROW * side + COLUMN] = sum;
}

kernel void in_polygon(int corners, const float2* polygon, const float2* points, int* out) {
  const float2 p = points[ITEM];
  int inside = 0;
  for (int i = 0, j = corners - 1; i < corners; j = i++) {
    const float2 a = polygon[i], b = polygon[j];
    if ((a.y > p.y) != (b.y > p.y) && p.x < (b.x - a.x) * (p.y - a.y) / (b.y - a.y) + a.x) inside ^= 1;
  }
  out[ITEM] = inside;
}

kernel void hamming(int count, const uint4* words, const uint4* queries, int* out) {
  const uint4 q = queries[ITEM];
  int best = 999, where = 0;
  for (int k = 0; k < count; k++) {
    const uint4 w = words[k];
    const int distance = __popc(q.x ^ w.x) + __popc(q.y ^ w.y) + __popc(q.z ^ w.z) + __popc(q.w ^ w.w);
    if (distance < best) best = distance, where = k;
  }
  out[ITEM] = where;
}

kernel void ellpack(int width, int n, const unsigned* columns, const double* values, const double* x, double* y) {
  double sum = 0;
  for (int k = 0; k < width; k++) sum += values[k * n + ITEM] * x[(ITEM + columns[k * n + ITEM] % 64) % n];
  y[ITEM] = sum;
}

kernel void trilinear(int side, const float* table, const float* points, float* out) {
  float w[3];
  int at[3];
  for (int c = 0; c < 3; c++) {
    const float x = points[3 * ITEM + c] * (side - 1);
    at[c] = floorf(x), w[c] = x - at[c];
  }
  float sum = 0;
  for (int k = 0; k < 8; k++)
    sum += (k & 1 ? w[0] : 1 - w[0]) * (k & 2 ? w[1] : 1 - w[1]) * (k & 4 ? w[2] : 1 - w[2]) *
           table[((at[2] + (k >> 2)) * side + at[1] + (k >> 1 & 1)) * side + at[0] + (k & 1)];
  out[ITEM] = sum;
}

kernel void back_projection(int side, int views, const float2* directions, const float* lines, float* out) {
  const float x = COLUMN - side / 2, y = ROW - side / 2;
  float sum = 0;
  for (int view = 0; view < views; view++) {
    const float t = x * directions[view].x + y * directions[view].y + side + 1;
    const int at = t;
    const float* line = lines + view * (2 * side + 4);
    sum += line[at] + (t - at) * (line[at + 1] - line[at]);
  }
  out[ROW * side + COLUMN] = sum;
}

kernel void automaton(int length, int n, const unsigned char* next, const unsigned char* text, int* out) {
  int state = 0, found = 0;
  for (int at = 0; at < length; at++) {
    state = next[state * 16 + text[at * n + ITEM] % 16] % 32;
    found += state == 7;
  }
  out[ITEM] = found;
}

kernel void bilateral(int side, float sigma, const unsigned char* in, float* out) {
  local float tile[20][20];
  for (int y = threadIdx.y; y < 20; y += 16)
    for (int x = threadIdx.x; x < 20; x += 16) {
      const int row = min(max(int(blockIdx.y) * 16 + y - 2, 0), side - 1);
      const int column = min(max(int(blockIdx.x) * 16 + x - 2, 0), side - 1);
      tile[y][x] = in[row * side + column] / 255.0f;
    }
  __syncthreads();
  const float own = tile[threadIdx.y + 2][threadIdx.x + 2];
  float sum = 0, total = 0;
  for (int y = 0; y < 5; y++)
    for (int x = 0; x < 5; x++) {
      const float v = tile[threadIdx.y + y][threadIdx.x + x];
      const float w = expf(-(v - own) * (v - own) / sigma - ((x - 2) * (x - 2) + (y - 2) * (y - 2)) * 0.1f);
      sum += w * v, total += w;
    }
  out[ROW * side + COLUMN] = sum / total;
}

kernel void min_plus(int side, const unsigned* a, const unsigned* b, unsigned* out) {
  local unsigned left[16][16], right[16][16];
  unsigned best = ~0u;
  for (int start = 0; start < side; start += 16) {
    left[threadIdx.y][threadIdx.x] = a[ROW * side + start + threadIdx.x] >> 4;
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * side + COLUMN] >> 4;
    __syncthreads();
    for (int k = 0; k < 16; k++) best = min(best, left[threadIdx.y][k] + right[k][threadIdx.x]);
    __syncthreads();
  }
  out[ROW * side + COLUMN] = best;
}

kernel void heat_steps(int side, int steps, const double* in, double* out) {
  local double tile[2][16][17];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[0][y][x] = in[ROW * side + COLUMN];
  for (int step = 0; step < steps; step++) {
    __syncthreads();
    const auto& old = tile[step & 1];
    double value = old[y][x];
    if (x > 0 && x < 15 && y > 0 && y < 15)
      value += 0.2 * (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1] - 4 * value);
    tile[~step & 1][y][x] = value;
  }
  out[ROW * side + COLUMN] = tile[steps & 1][y][x];
}

kernel void attention(int keys, const float* q, const float* k, const float* v, float* out) {
  local float tile_k[32][8], tile_v[32][8];
  float query[8], sum[8], most = -1e30f, total = 0;
  for (int d = 0; d < 8; d++) query[d] = q[8 * ITEM + d], sum[d] = 0;
  for (int start = 0; start < keys; start += 32) {
    tile_k[threadIdx.x / 8][threadIdx.x % 8] = k[8 * start + threadIdx.x];
    tile_v[threadIdx.x / 8][threadIdx.x % 8] = v[8 * start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; j++) {
      float score = 0;
      for (int d = 0; d < 8; d++) score += query[d] * tile_k[j][d];
      const float next = fmaxf(most, score), scale = expf(most - next), weight = expf(score - next);
      for (int d = 0; d < 8; d++) sum[d] = sum[d] * scale + weight * tile_v[j][d];
      total = total * scale + weight, most = next;
    }
    __syncthreads();
  }
  for (int d = 0; d < 8; d++) out[8 * ITEM + d] = sum[d] / total;
}

kernel void cyclic_reduction(const float* lower, const float* upper, const float* right, float* out) {
  local float a[256], b[256], c[256], d[256];
  const int t = threadIdx.x;
  a[t] = t ? lower[ITEM] : 0, b[t] = 4, c[t] = t < 255 ? upper[ITEM] : 0, d[t] = right[ITEM];
  for (int span = 1; span < int(blockDim.x); span *= 2) {
    __syncthreads();
    const int before = max(t - span, 0), after = min(t + span, 255);
    const float f = a[t] / b[before], g = c[t] / b[after];
    const float na = -a[before] * f, nb = b[t] - c[before] * f - a[after] * g, nc = -c[after] * g;
    const float nd = d[t] - d[before] * f - d[after] * g;
    __syncthreads();
    a[t] = na, b[t] = nb, c[t] = nc, d[t] = nd;
  }
  out[ITEM] = d[t] / b[t];
}

kernel void fluid_cell(int n, float tau, const float* in, float* out) {
  const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  float f[9], density = 0, u = 0, v = 0;
  for (int k = 0; k < 9; k++) {
    f[k] = in[k * n + (ITEM + n - ex[k] - 128 * ey[k]) % n];
    density += f[k], u += ex[k] * f[k], v += ey[k] * f[k];
  }
  u /= density, v /= density;
  for (int k = 0; k < 9; k++) {
    const float along = ex[k] * u + ey[k] * v, weight = k == 0 ? 4.0f / 9 : k < 5 ? 1.0f / 9 : 1.0f / 36;
    const float balance = weight * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v));
    out[k * n + ITEM] = f[k] - (f[k] - balance) / tau;
  }
}

kernel void ray_march(int side, int steps, float* out) {
  const float u = float(COLUMN) / side - 0.5f, v = float(ROW) / side - 0.5f, length = sqrtf(u * u + v * v + 1);
  float t = 0;
  for (int step = 0; step < steps; step++) {
    const float x = t * u / length, y = t * v / length, z = t / length - 3;
    const float ring = sqrtf(x * x + y * y) - 1, distance = fminf(sqrtf(ring * ring + z * z) - 0.3f, 2 - z);
    if (distance < 1e-3f) break;
    t += distance;
  }
  out[ROW * side + COLUMN] = t;
}

// These test their bounds as most programs do, and many have `restrict`.

kernel void sobel(int w, int h, const unsigned char* restrict in, unsigned char* restrict out) {
  const int x = COLUMN, y = ROW;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  const unsigned char* p = in + y * w + x;
  const int gx = p[1 - w] + 2 * p[1] + p[1 + w] - p[-1 - w] - 2 * p[-1] - p[w - 1];
  const int gy = p[w - 1] + 2 * p[w] + p[w + 1] - p[-1 - w] - 2 * p[-w] - p[1 - w];
  out[y * w + x] = min(255, int(sqrtf(float(gx * gx + gy * gy))));
}

kernel void life(int w, int h, const unsigned char* in, unsigned char* out) {
  const int x = COLUMN, y = ROW;
  if (x >= w || y >= h) return;
  int alive = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (dx || dy) alive += in[(y + dy + h) % h * w + (x + dx + w) % w] & 1;
  out[y * w + x] = alive == 3 || (alive == 2 && in[y * w + x] & 1);
}

kernel void edge_stencil(int w, int h, const float* in, float* out) {
  const int x = COLUMN, y = ROW;
  if (x >= w || y >= h) return;
  const int at = y * w + x;
  float sum = in[at];
  int count = 1;
  if (x > 0) sum += in[at - 1], count++;
  if (x < w - 1) sum += in[at + 1], count++;
  if (y > 0) sum += in[at - w], count++;
  if (y < h - 1) sum += in[at + w], count++;
  out[at] = sum / count;
}

kernel void halo_tile(int w, int h, const float* restrict in, float* restrict out) {
  local float tile[18][18];
  const int x = COLUMN, y = ROW;
  const int a = threadIdx.x + 1, b = threadIdx.y + 1;
  tile[b][a] = in[y * w + x];
  if (threadIdx.x == 0) tile[b][0] = x > 0 ? in[y * w + x - 1] : 0;
  if (threadIdx.x == 15) tile[b][17] = x < w - 1 ? in[y * w + x + 1] : 0;
  if (threadIdx.y == 0) tile[0][a] = y > 0 ? in[(y - 1) * w + x] : 0;
  if (threadIdx.y == 15) tile[17][a] = y < h - 1 ? in[(y + 1) * w + x] : 0;
  __syncthreads();
  out[y * w + x] = 0.25f * (tile[b][a - 1] + tile[b][a + 1] + tile[b - 1][a] + tile[b + 1][a]) - tile[b][a];
}

kernel void row_convolution(int n, int radius, const float* restrict weights, const float* restrict in,
                            float* restrict out) {
  local float line[256 + 64];
  const int first = blockIdx.x * blockDim.x;
  for (int at = threadIdx.x; at < int(blockDim.x) + 2 * radius; at += blockDim.x) {
    const int from = first + at - radius;
    line[at] = from >= 0 && from < n ? in[from] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int k = -radius; k <= radius; k++) sum += weights[k + radius] * line[threadIdx.x + radius + k];
  out[first + threadIdx.x] = sum;
}

kernel void guarded_product(int m, int n, int k, const double* a, const double* b, double* c) {
  local double left[16][16], right[16][16];
  const int x = COLUMN, y = ROW;
  double sum = 0;
  for (int t = 0; t < (k + 15) / 16; t++) {
    left[threadIdx.y][threadIdx.x] = y < m && t * 16 + int(threadIdx.x) < k ? a[y * k + t * 16 + threadIdx.x] : 0;
    right[threadIdx.y][threadIdx.x] = x < n && t * 16 + int(threadIdx.y) < k ? b[(t * 16 + threadIdx.y) * n + x] : 0;
    __syncthreads();
    for (int j = 0; j < 16; j++) sum += left[threadIdx.y][j] * right[j][threadIdx.x];
    __syncthreads();
  }
  if (y < m && x < n) c[y * n + x] = sum;
}

kernel void distances(int n, int features, const float* restrict a, float* restrict out) {
  local float rows[16][17], columns[16][17];
  float sum = 0;
  for (int start = 0; start < features; start += 16) {
    rows[threadIdx.y][threadIdx.x] = a[(blockIdx.y * 16 + threadIdx.y) * features + start + threadIdx.x];
    columns[threadIdx.y][threadIdx.x] = a[(blockIdx.x * 16 + threadIdx.y) * features + start + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += fabsf(rows[threadIdx.y][k] - columns[threadIdx.x][k]);
    __syncthreads();
  }
  out[ROW * n + COLUMN] = sqrtf(sum);
}

kernel void naive_product(int n, const float* a, const float* b, float* c) {
  const int x = COLUMN, y = ROW;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

kernel void tree_sum(int n, const double* a, const double* b, double* out) {
  local double partial[256];
  double sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size_t(n); i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (threadIdx.x < s) partial[threadIdx.x] += partial[threadIdx.x + s];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

kernel void rank_sort(const float* in, int* out) {
  local float keys[256];
  const int t = threadIdx.x;
  const float own = keys[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  int rank = 0;
  for (int j = 0; j < int(blockDim.x); j++) rank += keys[j] < own || (keys[j] == own && j < t);
  out[blockIdx.x * blockDim.x + rank] = t;
}

kernel void binomial(int steps, const float* restrict price, float* restrict out) {
  local float values[257];
  const int t = threadIdx.x;
  values[t] = fmaxf(30 * (1 + price[blockIdx.x]) * expf(0.01f * (2 * t - steps)) - 40, 0.0f);
  for (int step = steps; step > 0; step--) {
    __syncthreads();
    const float next = t < step ? 0.49f * values[t] + 0.5f * values[t + 1] : 0;
    __syncthreads();
    if (t < step) values[t] = next;
  }
  if (t == 0) out[blockIdx.x] = values[0];
}

kernel void neighbour_forces(int n, int most, const unsigned* restrict list, const float4* restrict atoms,
                             float4* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const float4 own = atoms[i];
  float fx = 0, fy = 0, fz = 0;
  for (int k = 0; k < most; k++) {
    const float4 other = atoms[(i + (list[k * n + i] & 127)) & (n - 1)];
    const float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z, r2 = dx * dx + dy * dy + dz * dz + 0.8f;
    if (r2 < 1.6f) {
      const float inverse = 1.0f / r2, six = inverse * inverse * inverse, force = inverse * six * (1.5f * six - 2);
      fx += dx * force, fy += dy * force, fz += dz * force;
    }
  }
  out[i] = {fx, fy, fz, 0};
}

kernel void hash_probe(int n, unsigned size, const unsigned* restrict table, const unsigned* restrict keys,
                       int* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const unsigned key = keys[i];
  unsigned slot = key * 2654435761u % size;
  int probes = 0;
  while (probes < 16 && (table[slot] ^ key) & 3) slot = slot + 1 == size ? 0 : slot + 1, probes++;
  out[i] = probes;
}

kernel void table_rounds(int n, int rounds, const unsigned* restrict box, const unsigned* restrict keys,
                         const uint4* restrict in, uint4* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  uint4 s = in[i];
  for (int r = 0; r < rounds; r++) {
    const auto mix = [&](unsigned a, unsigned b, unsigned c, unsigned d, int k) {
      return box[a >> 24] ^ box[256 + (b >> 16 & 255)] ^ box[512 + (c >> 8 & 255)] ^ box[768 + (d & 255)] ^ keys[4 * r + k];
    };
    s = {mix(s.x, s.y, s.z, s.w, 0), mix(s.y, s.z, s.w, s.x, 1), mix(s.z, s.w, s.x, s.y, 2), mix(s.w, s.x, s.y, s.z, 3)};
  }
  out[i] = s;
}

kernel void skinning(int n, const float* restrict bones, const unsigned* restrict which, const float4* restrict weights,
                     const float* restrict in, float* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
  const float w[4] = {weights[i].x, weights[i].y, weights[i].z, weights[i].w};
  float r[3] = {};
  for (int b = 0; b < 4; b++) {
    const float* m = bones + 12 * (which[i] >> 8 * b & 31);
    for (int c = 0; c < 3; c++) r[c] += w[b] * (m[4 * c] * x + m[4 * c + 1] * y + m[4 * c + 2] * z + m[4 * c + 3]);
  }
  for (int c = 0; c < 3; c++) out[3 * i + c] = r[c];
}

kernel void spline_lookup(int n, int knots, const double* restrict table, const double* restrict in, double* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const double t = in[i] * (knots - 3);
  const int k = int(t);
  const double u = t - k, a = table[k], b = table[k + 1], c = table[k + 2], d = table[k + 3];
  out[i] = b + 0.5 * u * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a)));
}

kernel void max_pool(int n, int height, int width, int size, const float* restrict in, float* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const int x = i % width, y = i / width % height, plane = i / width / height;
  float most = -1e30f;
  for (int r = max(y - size / 2, 0); r < min(y + size / 2 + 1, height); r++)
    for (int c = max(x - size / 2, 0); c < min(x + size / 2 + 1, width); c++)
      most = fmaxf(most, in[(plane * height + r) * width + c]);
  out[i] = most;
}

kernel void coulomb_grid(int side, int count, float spacing, const float4* atoms, float* out) {
  const int x = COLUMN, y = ROW;
  float energy = 0;
  for (int k = 0; k < count; k++) {
    const float dx = spacing * x - atoms[k].x, dy = spacing * y - atoms[k].y;
    energy += atoms[k].w / sqrtf(dx * dx + dy * dy + atoms[k].z + 0.1f);
  }
  out[y * side + x] = energy;
}

kernel void perceptron(int n, int hidden, const float* weights, const float4* in, float* out) {
  const int i = ITEM;
  if (i >= n) return;
  const float4 v = in[i];
  float sum = 0;
  for (int h = 0; h < hidden; h++) {
    const float* w = weights + 6 * h;
    sum += w[5] * fmaxf(w[0] * v.x + w[1] * v.y + w[2] * v.z + w[3] * v.w - w[4], 0.0f);
  }
  out[i] = 1 / (1 + expf(-0.1f * sum));
}

kernel void nearest_three(int n, int count, const float2* restrict points, const float2* restrict queries,
                          float* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const float2 q = queries[i];
  float best[3] = {9, 9, 9};
  for (int k = 0; k < count; k++) {
    const float dx = points[k].x - q.x, dy = points[k].y - q.y, d = dx * dx + dy * dy;
    if (d < best[0]) best[2] = best[1], best[1] = best[0], best[0] = d;
    else if (d < best[1]) best[2] = best[1], best[1] = d;
    else if (d < best[2]) best[2] = d;
  }
  out[i] = best[0] + best[1] + best[2];
}

kernel void edit_distance(int n, int length, const unsigned char* restrict pattern, const unsigned char* restrict text,
                          int* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  int row[17];
  for (int j = 0; j <= 16; j++) row[j] = j;
  for (int k = 0; k < length; k++) {
    const int letter = text[k * n + i] & 3;
    int diagonal = row[0]++;
    for (int j = 1; j <= 16; j++) {
      const int next = min(min(row[j], row[j - 1]) + 1, diagonal + ((pattern[j - 1] & 3) != letter));
      diagonal = row[j], row[j] = next;
    }
  }
  out[i] = row[16];
}

kernel void collatz(int n, const unsigned* in, int* out) {
  const int i = ITEM;
  if (i >= n) return;
  unsigned long long x = (in[i] >> 20) + 1;
  int steps = 0;
  while (x != 1) x = x & 1 ? 3 * x + 1 : x / 2, steps++;
  out[i] = steps;
}

kernel void split_mix(int n, int draws, const unsigned* seeds, float* out) {
  const int i = ITEM;
  if (i >= n) return;
  unsigned long long state = seeds[i];
  int hits = 0;
  for (int k = 0; k < draws; k++) {
    unsigned long long z = state += 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull, z = (z ^ z >> 27) * 0x94d049bb133111ebull, z ^= z >> 31;
    const double a = (z >> 32) * 0x1p-32, b = (z & 0xffffffff) * 0x1p-32;
    hits += a * a + b * b < 1;
  }
  out[i] = hits;
}

kernel void thomas(int n, int size, const double* restrict right, double* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  double c = 0, d = 0;
  for (int k = 0; k < size; k++) {
    const double pivot = 4 + c;
    c = -1 / pivot, d = (right[k * n + i] + d) / pivot;
    out[k * n + i] = d;
  }
}

kernel void running_mean(int n, int length, const float* in, float* out) {
  const int i = ITEM;
  if (i >= n) return;
  float mean = 0;
  for (int k = 0; k < length; k++) out[k * n + i] = mean += (in[k * n + i] - mean) * 0.25f;
}

kernel void quantise(int n, float scale, const float4* restrict in, unsigned* restrict out) {
  const int i = ITEM;
  if (i >= n) return;
  const float v[4] = {in[i].x, in[i].y, in[i].z, in[i].w};
  unsigned packed = 0;
  for (int k = 0; k < 4; k++) packed |= unsigned(int(fminf(fmaxf(roundf(v[k] / scale), -127.0f), 127.0f)) & 255) << 8 * k;
  out[i] = packed;
}
