// Kernels that are timed only on a card, in the words that HIP and CUDA share. Blocks have 256 threads.
// on_host.h also compiles them for the host, to check their results.

#define ITEM int(blockIdx.x * blockDim.x + threadIdx.x)
#define COLUMN ITEM
#define ROW int(blockIdx.y * blockDim.y + threadIdx.y)

// Functions of the device library, and division.

FUNCTION float normal_share(float x) { return 0.5f * (1.0f + erff(x * 0.70710678f)); }

kernel void black_scholes(float rate, float volatility, const float* price, const float* strike, const float* years,
                          float* call, float* put) {
  const float s = 5 + 25 * price[ITEM], x = 1 + 99 * strike[ITEM], t = 0.25f + 9 * years[ITEM];
  const float spread = volatility * sqrtf(t);
  const float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread, d2 = d1 - spread;
  const float discounted = x * expf(-rate * t);
  call[ITEM] = s * normal_share(d1) - discounted * normal_share(d2);
  put[ITEM] = discounted * normal_share(-d2) - s * normal_share(-d1);
}

kernel void gelu(int n, const float* in, float* out) {
  for (int i = ITEM; i < n; i += gridDim.x * blockDim.x) {
    const float x = 8 * in[i] - 4;
    out[i] = 0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
  }
}

kernel void haversine(float latitude, float longitude, const float* north, const float* east, float* distance) {
  const float a = sinf((north[ITEM] - latitude) / 2), b = sinf((east[ITEM] - longitude) / 2);
  distance[ITEM] = 2 * asinf(sqrtf(a * a + cosf(latitude) * cosf(north[ITEM]) * b * b));
}

kernel void tone_map(float gamma, const float* in, float* out) {
  for (int channel = 0; channel < 3; channel++) {
    const float light = 4 * in[3 * ITEM + channel];
    out[3 * ITEM + channel] = powf(light / (1 + light), gamma);
  }
}

kernel void polar(const float* x, const float* y, float* radius, float* angle) {
  const float a = x[ITEM] - 0.5f, b = y[ITEM] - 0.5f;
  radius[ITEM] = hypotf(a, b);
  angle[ITEM] = atan2f(b, a);
}

kernel void adam(int n, float step, const float* gradient, const float* mean, const float* variance, float* out) {
  for (int i = ITEM; i < n; i += gridDim.x * blockDim.x) {
    const float g = gradient[i], m = 0.9f * mean[i] + 0.1f * g, v = 0.999f * variance[i] + 0.001f * g * g;
    out[i] = step * m / (sqrtf(v) + 1e-8f);
  }
}

kernel void planck_f64(int bands, const double* temperature, double* out) {
  double sum = 0;
  for (int band = 1; band <= bands; band++) sum += band * band / (exp(band / (1 + temperature[ITEM])) - 1);
  out[ITEM] = log(sum);
}

kernel void orbit_f64(int steps, const double* start, double* out) {
  double x = 1 + start[ITEM], y = 0, u = 0, v = 0.8;
  for (int step = 0; step < steps; step++) {
    const double square = x * x + y * y, pull = 0.01 / (square * sqrt(square));
    u -= pull * x, v -= pull * y;
    x += 0.01 * u, y += 0.01 * v;
  }
  out[ITEM] = x + y;
}

// From channels first to channels last.
kernel void permute_axes(int n, int channels, int height, int width, const float* in, float* out) {
  for (int i = ITEM; i < n; i += gridDim.x * blockDim.x) {
    const int c = i % channels, x = i / channels % width, y = i / channels / width % height;
    const int image = i / channels / width / height;
    out[i] = in[((image * channels + c) * height + y) * width + x];
  }
}

kernel void modular_power(unsigned modulus, const unsigned* in, unsigned* out) {
  unsigned long long base = in[ITEM] % modulus, result = 1;
  for (unsigned power = 0x2f5; power; power >>= 1) {
    if (power & 1) result = result * base % modulus;
    base = base * base % modulus;
  }
  out[ITEM] = result;
}

// Loops over a table that all threads read together.

kernel void fourier_sum(int count, const float* waves, const float* x, float* out) {
  float real = 0, imaginary = 0;
  for (int k = 0; k < count; k++) {
    const float phase = 6.2831853f * waves[2 * k] * x[ITEM];
    real += waves[2 * k + 1] * cosf(phase);
    imaginary += waves[2 * k + 1] * sinf(phase);
  }
  out[2 * ITEM] = real, out[2 * ITEM + 1] = imaginary;
}

kernel void lennard_jones(int count, const float* restrict atoms, const float* restrict probes, float* restrict out) {
  const float x = probes[3 * ITEM], y = probes[3 * ITEM + 1], z = probes[3 * ITEM + 2];
  float energy = 0;
  for (int j = 0; j < count; j++) {
    const float dx = x - atoms[3 * j], dy = y - atoms[3 * j + 1], dz = z - atoms[3 * j + 2];
    const float square = dx * dx + dy * dy + dz * dz + 0.5f;
    if (square < 1.2f) {
      const float inverse = 1 / (square * square * square);
      energy += inverse * (inverse - 1);
    }
  }
  out[ITEM] = energy;
}

kernel void k_means(int clusters, int features, int n, const float* centres, const float* points, int* nearest) {
  float least = 1e30f;
  int best = 0;
  for (int c = 0; c < clusters; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      const float gap = points[f * n + ITEM] - centres[c * features + f];
      distance += gap * gap;
    }
    if (distance < least) least = distance, best = c;
  }
  nearest[ITEM] = best;
}

kernel void fir_filter(int taps, const float* restrict weights, const float* restrict in, float* restrict out) {
  float sum = 0;
  for (int tap = 0; tap < taps; tap++) sum += weights[tap] * in[ITEM + tap];
  out[ITEM] = sum;
}

// A sphere is x, y, z and its radius.
kernel void ray_spheres(int side, int count, const float4* spheres, float* depth) {
  const float u = float(COLUMN) / side, v = float(ROW) / side, scale = rsqrtf(u * u + v * v + 1);
  float nearest = 100;
  for (int s = 0; s < count; s++) {
    const float4 ball = spheres[s];
    const float z = ball.z + 1, along = (ball.x * u + ball.y * v + z) * scale;
    const float gap = along * along - (ball.x * ball.x + ball.y * ball.y + z * z) + 0.02f * ball.w;
    if (gap > 0) nearest = fminf(nearest, along - sqrtf(gap));
  }
  depth[ROW * side + COLUMN] = nearest;
}

// Gathers.

kernel void embedding_bag(int width, int bag, const unsigned* words, const float* table, float* out) {
  const int row = ITEM / width, column = ITEM % width;
  float sum = 0;
  for (int at = 0; at < bag; at++) sum += table[size_t(words[row * bag + at] % 1024) * width + column];
  out[ITEM] = sum / bag;
}

kernel void binary_search(int count, const float* sorted, const float* keys, int* out) {
  const float key = keys[ITEM];
  int low = 0, high = count;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[ITEM] = low;
}

kernel void warp_image(int side, const unsigned char* image, float* out) {
  const float u = fminf(fmaxf(0.9f * COLUMN + 0.2f * ROW - 8, 0.0f), side - 1.5f);
  const float v = fminf(fmaxf(0.9f * ROW - 0.2f * COLUMN + 8, 0.0f), side - 1.5f);
  const int x = u, y = v;
  const float a = u - x, b = v - y;
  for (int channel = 0; channel < 3; channel++) {
    const unsigned char* at = image + (y * side + x) * 3 + channel;
    const float top = at[0] * (1 - a) + at[3] * a, bottom = at[3 * side] * (1 - a) + at[3 * side + 3] * a;
    out[(channel * side + ROW) * side + COLUMN] = (top * (1 - b) + bottom * b) * (1.0f / 255);
  }
}

// Node i of a tree has the children 2i and 2i + 1.
kernel void forest(int trees, int n, const unsigned* feature, const float* threshold, const float* points, float* out) {
  float sum = 0;
  for (int tree = 0; tree < trees; tree++) {
    int node = 1;
    while (node < 64) node = 2 * node + (points[feature[tree * 128 + node] % 8 * n + ITEM] > threshold[tree * 128 + node]);
    sum += threshold[tree * 128 + node];
  }
  out[ITEM] = sum;
}

// Tiles and tables in LDS.

kernel void checksum(int words, int n, const unsigned* polynomials, const unsigned* in, unsigned* out) {
  local unsigned table[256];
  table[threadIdx.x] = polynomials[threadIdx.x];
  __syncthreads();
  unsigned sum = ~0u;
  for (int word = 0; word < words; word++) {
    sum ^= in[word * n + ITEM];
    for (int byte = 0; byte < 4; byte++) sum = table[sum & 255] ^ sum >> 8;
  }
  out[ITEM] = sum;
}

// Blocks are 16 by 16.
kernel void blur_tile(int side, const float* in, float* out) {
  local float tile[22][22];
  for (int at = threadIdx.y * 16 + threadIdx.x; at < 22 * 22; at += 256) {
    const int x = min(max(int(blockIdx.x) * 16 + at % 22 - 3, 0), side - 1);
    const int y = min(max(int(blockIdx.y) * 16 + at / 22 - 3, 0), side - 1);
    tile[at / 22][at % 22] = in[y * side + x];
  }
  __syncthreads();
  float sum = 0;
  for (int y = 0; y < 7; y++)
    for (int x = 0; x < 7; x++) sum += tile[threadIdx.y + y][threadIdx.x + x];
  out[ROW * side + COLUMN] = sum / 49;
}

kernel void potential_tiled(int count, const float4* charges, const float4* probes, float* out) {
  local float4 tile[256];
  const float4 self = probes[ITEM];
  float sum = 0;
  for (int start = 0; start < count; start += blockDim.x) {
    tile[threadIdx.x] = charges[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < int(blockDim.x); j++) {
      const float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
      sum += tile[j].w * rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    __syncthreads();
  }
  out[ITEM] = sum;
}

// A block transforms 512 points, and leaves them in the order of reversed bits.
kernel void fft(int points, const float2* twiddles, const float2* in, float2* out) {
  local float2 data[512];
  const int t = threadIdx.x, first = blockIdx.x * points;
  data[t] = in[first + t], data[t + 256] = in[first + t + 256];
  for (int span = points / 2; span > 0; span /= 2) {
    __syncthreads();
    const int within = t & (span - 1), at = 2 * (t - within) + within;
    const float2 a = data[at], b = data[at + span], w = twiddles[within * (points / 2 / span)];
    const float x = a.x - b.x, y = a.y - b.y;
    data[at] = {a.x + b.x, a.y + b.y};
    data[at + span] = {x * w.x - y * w.y, x * w.y + y * w.x};
  }
  __syncthreads();
  out[first + t] = data[t], out[first + t + 256] = data[t + 256];
}

kernel void cheapest_path(int rows, int n, const unsigned* costs, unsigned* out) {
  local unsigned best[2][256];
  const int t = threadIdx.x;
  best[0][t] = 0;
  for (int row = 0; row < rows; row++) {
    __syncthreads();
    const unsigned* above = best[row % 2];
    best[1 - row % 2][t] = costs[row * n + ITEM] % 100 + min(above[t], min(above[max(t - 1, 0)], above[min(t + 1, 255)]));
  }
  out[ITEM] = best[rows % 2][t];
}

// What language models do. A row is a block's.

template <class Combine>
FUNCTION float over_block(float value, float* partial, Combine combine) {
  for (int step = 16; step > 0; step /= 2) value = combine(value, SHUFFLE_XOR(value, step));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[threadIdx.x % 8];
  for (int step = 4; step > 0; step /= 2) value = combine(value, SHUFFLE_XOR(value, step));
  return value;
}

kernel void softmax(int width, const float* in, float* out) {
  local float maxima[8], sums[8];
  in += blockIdx.x * width, out += blockIdx.x * width;
  float most = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) most = fmaxf(most, in[i]);
  most = over_block(most, maxima, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += expf(in[i] - most);
  sum = over_block(sum, sums, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = expf(in[i] - most) / sum * width;
}

// Weights have four bits, and each eight have a scale.
kernel void quantised_product(int words, const unsigned* weights, const float* scales, const float* x, float* out) {
  local float sums[8];
  float sum = 0;
  for (int word = threadIdx.x; word < words; word += blockDim.x) {
    const unsigned packed = weights[blockIdx.x * words + word];
    float part = 0;
    for (int i = 0; i < 8; i++) part += (int(packed >> 4 * i & 15) - 8) * x[i * words + word];
    sum += part * scales[blockIdx.x * words + word];
  }
  sum = over_block(sum, sums, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
