// The kernels of the snapshots. They use no header, so that only clang's version can change their code.
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 64))) void
#define THREAD __builtin_amdgcn_workitem_id_x()
template <class T, int count> using Vector = T __attribute__((ext_vector_type(count)));

KERNEL divergent(unsigned* __restrict__ steps, const unsigned* __restrict__ starts) {
  unsigned count = 0;
  for (unsigned n = starts[THREAD]; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  steps[THREAD] = count;
}

KERNEL across_lanes(int* values) {
  const int own = values[THREAD], other = __builtin_amdgcn_ds_bpermute(4 * own, own);
  values[THREAD] = other + __builtin_popcountll(__builtin_amdgcn_ballot_w64(own > 0));
}

KERNEL release(float* value, int* flag, float above, float below) {
  *value = above / below;
  __scoped_atomic_store_n(flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

#ifdef __GFX9__
KERNEL matrices(const Vector<_Float16, 4>* factors, Vector<float, 4>* sums) {
  sums[THREAD] = __builtin_amdgcn_mfma_f32_16x16x16f16(factors[THREAD], factors[64 + THREAD], sums[THREAD], 0, 0, 0);
}
#else
KERNEL matrices(const Vector<_Float16, 16>* factors, Vector<float, 8>* sums) {
  sums[THREAD] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(factors[THREAD % 16], factors[16 + THREAD % 16], sums[THREAD]);
}
#endif
