// Follows the ray tracer's source, and compares what it draws on the GPU with what it draws on the host.
int main() {
  constexpr int width = 100, height = 50, samples = 2;
  const Scene scene = still_life();
  const std::vector<uchar4> found = render_on_gpu(scene, width, height, samples);
  int different = 0;
  for (int i = 0; i < width * height; i++) {
    const uchar4 expected = pixel(scene, i % width, i / width, width, height, samples);
    different += abs(found[i].x - expected.x) + abs(found[i].y - expected.y) + abs(found[i].z - expected.z) > 3;
  }
  std::printf("%d pixels differ\n", different);
  // Rounding sends a few paths another way.
  return different > width * height / 100;
}
