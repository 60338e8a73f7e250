// A path tracer in ordinary HIP: one thread for each pixel.
//
//   raytracer [FILE.png [WIDTH [SAMPLES]]]
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#define ANYWHERE __host__ __device__ inline

struct Vec {
  float x, y, z;
};
ANYWHERE Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
ANYWHERE Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
ANYWHERE Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
ANYWHERE Vec operator*(Vec a, float s) { return {a.x * s, a.y * s, a.z * s}; }
ANYWHERE float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
ANYWHERE Vec cross(Vec a, Vec b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
ANYWHERE Vec unit(Vec a) { return a * (1 / sqrtf(dot(a, a))); }
ANYWHERE Vec mix(Vec a, Vec b, float t) { return a + (b - a) * t; }

struct Random {
  unsigned state;

  // From 0 to 1.
  ANYWHERE float next() {
    state = state * 747796405u + 2891336453u;
    const unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return ((word >> 22 ^ word) >> 8) / 16777216.0f;
  }
  ANYWHERE Vec in_cube() { return Vec{next(), next(), next()} * 2 - Vec{1, 1, 1}; }
};

enum Material { Glossy, Metal, Glass };

struct Sphere {
  Vec centre;
  float radius;
  Vec colour;
  Material material;
};

struct Scene {
  static constexpr int count = 24;
  Sphere spheres[count];
};

constexpr float NEVER = 1e9f;

// The distance to the nearest sphere along a ray, and which one it is.
ANYWHERE float nearest(const Scene& scene, Vec origin, Vec direction, int& which) {
  float best = NEVER;
  for (int i = 0; i < Scene::count; i++) {
    const Sphere& sphere = scene.spheres[i];
    const Vec offset = sphere.centre - origin;
    const float middle = dot(offset, direction);
    const float square = middle * middle - dot(offset, offset) + sphere.radius * sphere.radius;
    if (square < 0) continue;
    const float half = sqrtf(square), distance = middle - half > 1e-3f ? middle - half : middle + half;
    if (distance > 1e-3f && distance < best) best = distance, which = i;
  }
  return best;
}

ANYWHERE Vec sun() { return {-0.62f, 0.62f, 0.48f}; }

ANYWHERE Vec sky(Vec direction) {
  const Vec dome = mix({1.1f, 1.05f, 1}, {0.1f, 0.26f, 0.65f}, sqrtf(fmaxf(direction.y, 0)));
  return dome * 0.6f;
}

// `luck` decides whether the first surface reflects. Spreading it evenly over a pixel's samples lessens the noise.
ANYWHERE Vec trace(const Scene& scene, Vec origin, Vec direction, float luck, Random& random) {
  Vec light{0, 0, 0}, filter{1, 1, 1};
  bool mirrored = true;
  for (int bounce = 0; bounce < 6; bounce++) {
    int which = 0;
    const float to_sphere = nearest(scene, origin, direction, which);
    const float to_floor = direction.y < 0 ? -origin.y / direction.y : NEVER;
    if (fminf(to_sphere, to_floor) >= NEVER) {
      // Matt surfaces have already counted the sun.
      const float glare = mirrored && dot(direction, sun()) > 0.985f ? 14 : 0;
      return light + filter * (sky(direction) + Vec{1, 0.9f, 0.75f} * glare);
    }

    origin = origin + direction * fminf(to_sphere, to_floor);
    Sphere hit = scene.spheres[which];
    Vec normal = unit(origin - hit.centre);
    if (to_floor < to_sphere) {
      const bool dark = (int(floorf(origin.x + 0.5f)) + int(floorf(origin.z))) & 1;
      hit.colour = dark ? Vec{0.16f, 0.18f, 0.2f} : Vec{0.74f, 0.72f, 0.66f};
      hit.material = Glossy;
      normal = {0, 1, 0};
      origin.y = 1e-3f;
    }

    const bool inside = dot(direction, normal) > 0;
    if (inside) normal = normal * -1;
    const float cosine = -dot(direction, normal), slant = (1 - cosine) * (1 - cosine);
    const float reflectance = 0.05f + 0.95f * slant * slant * (1 - cosine);
    if (hit.material == Metal || (bounce ? random.next() : luck) < reflectance) {
      if (hit.material == Metal) filter = filter * hit.colour;
      direction = direction + normal * (2 * cosine);
    } else if (hit.material == Glass) {
      const float ratio = inside ? 1.5f : 1 / 1.5f, along = 1 - ratio * ratio * (1 - cosine * cosine);
      direction = unit(direction * ratio + normal * (ratio * cosine - sqrtf(fmaxf(along, 0))));
    } else {
      filter = filter * hit.colour;
      const Vec to_sun = unit(sun() + random.in_cube() * 0.08f);
      const bool shaded = nearest(scene, origin, to_sun, which) < NEVER;
      const float share = !shaded ? 1 : scene.spheres[which].material == Glass ? 0.5f : 0;
      light = light + filter * Vec{1.2f, 1.05f, 0.85f} * (share * fmaxf(dot(normal, to_sun), 0));
      direction = unit(normal * 1.001f + unit(random.in_cube()));
      mirrored = false;
    }
  }
  return light;
}

ANYWHERE uchar4 pixel(const Scene& scene, int x, int y, int width, int height, int samples) {
  const Vec eye{0, 2.3f, 8.5f}, ahead = unit(Vec{0, 0.6f, 0} - eye);
  const Vec right = unit(cross(ahead, {0, 1, 0})), up = cross(right, ahead);
  Random random{unsigned(y * width + x) * 2654435761u};
  Vec sum{0, 0, 0};
  for (int sample = 0; sample < samples; sample++) {
    const float u = (x + random.next() - width / 2) / width, v = (height / 2 - y - random.next()) / width;
    const Vec lens = eye + random.in_cube() * 0.035f, focus = eye + (ahead + (right * u + up * v) * 0.85f) * 7.5f;
    sum = sum + trace(scene, lens, unit(focus - lens), (sample + 0.5f) / samples, random);
  }
  auto level = [=](float total) { return (unsigned char)(255 * sqrtf(fminf(total / samples, 1))); };
  return make_uchar4(level(sum.x), level(sum.y), level(sum.z), 255);
}

__global__ void render(const Scene* __restrict__ scene, uchar4* image, int width, int height, int samples) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) image[y * width + x] = pixel(*scene, x, y, width, height, samples);
}

// Three large spheres, in a ring of rose hips.
Scene still_life() {
  Scene scene{{{{0, 1, 0}, 1, {0.55f, 0.012f, 0.02f}, Glossy},
               {{-1.95f, 0.8f, 0.5f}, 0.8f, {1, 1, 1}, Glass},
               {{1.95f, 0.85f, 0.2f}, 0.85f, {0.95f, 0.76f, 0.46f}, Metal}}};
  Random random{7};
  for (int i = 3; i < Scene::count; i++) {
    const float angle = i * 6.2831853f / (Scene::count - 3), radius = 0.14f + 0.13f * random.next();
    const float reach = 0.9f + 0.25f * random.next();
    const Vec ripe = mix({0.7f, 0.02f, 0.04f}, {0.9f, 0.26f, 0.02f}, random.next());
    const Vec centre{3.4f * reach * cosf(angle), radius, 2.4f * reach * sinf(angle)};
    scene.spheres[i] = {centre, radius, i % 5 ? ripe : Vec{0.1f, 0.32f, 0.08f}, Glossy};
  }
  return scene;
}

void check(hipError_t error) {
  if (error == hipSuccess) return;
  std::fprintf(stderr, "HIP error: %s\n", hipGetErrorString(error));
  std::exit(1);
}

std::vector<uchar4> render_on_gpu(const Scene& scene, int width, int height, int samples) {
  std::vector<uchar4> pixels(size_t(width) * height);
  Scene* device_scene;
  uchar4* image;
  check(hipMalloc(&device_scene, sizeof scene));
  check(hipMalloc(&image, pixels.size() * sizeof(uchar4)));
  check(hipMemcpy(device_scene, &scene, sizeof scene, hipMemcpyHostToDevice));
  render<<<dim3((width + 15) / 16, (height + 7) / 8), dim3(16, 8)>>>(device_scene, image, width, height, samples);
  check(hipGetLastError());
  check(hipMemcpy(pixels.data(), image, pixels.size() * sizeof(uchar4), hipMemcpyDeviceToHost));
  check(hipFree(image));
  check(hipFree(device_scene));
  return pixels;
}

int main(int count, char** words) {
  const char* file = count > 1 ? words[1] : "raytracer.png";
  const int width = count > 2 ? std::atoi(words[2]) : 960, samples = count > 3 ? std::atoi(words[3]) : 32;
  if (width < 2 || width > 16384 || samples < 1) {
    std::fprintf(stderr, "usage: raytracer [FILE.png [WIDTH [SAMPLES]]]\n");
    return 2;
  }
  const int height = width / 2;
  hipDeviceProp_t gpu;
  check(hipGetDeviceProperties(&gpu, 0));

  const auto start = std::chrono::steady_clock::now();
  const std::vector<uchar4> pixels = render_on_gpu(still_life(), width, height, samples);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  if (!stbi_write_png(file, width, height, 4, pixels.data(), 0)) {
    std::perror(file);
    return 1;
  }
  std::printf("%s (%s) traced %.1f million paths in %.2f s: %s\n", gpu.name, gpu.gcnArchName,
              1e-6 * width * height * samples, time.count(), file);
}
