kernel void answer(global int* out) {
  *out = 42;
  printf("%d: %s %.1f %v2hld %v3hlf\n", -3, "words", 2.5f, (int2)(1, 2), (float3)(0.5f, 1, 2));
}
