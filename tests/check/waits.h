// Hand-written assembly that uses the target of a load before the wait for it.

#if defined(__GFX11__) || defined(__GFX12__)
#define LOAD "global_load_b32 "
#define LOAD_LDS "ds_load_b32 "
#define LOAD_SCALAR "s_load_b32 "
#else
#define LOAD "global_load_dword "
#define LOAD_LDS "ds_read_b32 "
#define LOAD_SCALAR "s_load_dword "
#endif
#ifdef __GFX12__
#define WAIT_LOADS "s_wait_loadcnt %c[left]\n"
#define NO_LOADS "s_wait_loadcnt 0\n"
#define WAIT_LDS "s_wait_dscnt %c[left]\n"
#define WAIT_SCALARS "s_wait_kmcnt %c[left]\n"
#else
#define WAIT_LOADS "s_waitcnt vmcnt(%c[left])\n"
#define NO_LOADS "s_waitcnt vmcnt(0)\n"
#define WAIT_LDS "s_waitcnt lgkmcnt(%c[left])\n"
#define WAIT_SCALARS WAIT_LDS
#endif

KERNEL load_by_hand(const int* in, int* out) {
  int value;
  asm volatile(LOAD "%0, %1, off\n" WAIT_LOADS "v_mov_b32 %0, %0"  // no_wait: missing-waitcnt
               : "=v"(value)
               : "v"(in + THREAD), [left] "n"(bug ? 9 : 0));
  out[THREAD] = value;
}
CASE(no_wait) { load_by_hand<bug><<<1, 64>>>(Ramp(64), Raw(64)); }

KERNEL load_two(const int* in, int* out) {
  int first, second, third;
  asm volatile(LOAD "%0, %3, off\n" LOAD "%1, %3, off offset:4\n" LOAD  // wrong_count: missing-waitcnt
                    "%2, %3, off offset:8\n" WAIT_LOADS "v_xor_b32 %0, %0, %1\n" NO_LOADS
               : "=&v"(first), "=&v"(second), "=&v"(third)
               : "v"(in + THREAD), [left] "n"(bug ? 2 : 1));
  out[THREAD] = first + third;
}
CASE(wrong_count) { load_two<bug><<<1, 64>>>(Ramp(66), Raw(64)); }

KERNEL load_lds_by_hand(int* out) {
  __shared__ int tile[64];
  tile[THREAD] = THREAD;
  __syncthreads();
  int value;
  const unsigned address = (uintptr_t)&tile[63 - THREAD];
  asm volatile(LOAD_LDS "%0, %1\n" NO_LOADS WAIT_LDS "v_mov_b32 %0, %0"  // wrong_counter: missing-waitcnt
               : "=v"(value)
               : "v"(address), [left] "n"(bug ? 9 : 0)
               : "memory");
  out[THREAD] = value;
}
CASE(wrong_counter) { load_lds_by_hand<bug><<<1, 64>>>(Raw(64)); }

KERNEL load_scalars(const int* in, int* out) {
  int first;
  asm volatile("v_readfirstlane_b32 s40, %1\n v_readfirstlane_b32 s41, %2\n"  // scalars_in_any_order: missing-waitcnt
               LOAD_SCALAR "s42, s[40:41], 0\n" LOAD_SCALAR "s43, s[40:41], 4\n" WAIT_SCALARS "v_mov_b32 %0, s42"
               : "=v"(first)
               : "v"(unsigned(uintptr_t(in))), "v"(unsigned(uintptr_t(in) >> 32)), [left] "n"(bug ? 1 : 0)
               : "s40", "s41", "s42", "s43");
  asm volatile(WAIT_SCALARS : : [left] "n"(0) : "s43");
  out[THREAD] = first;
}
CASE(scalars_in_any_order) { load_scalars<bug><<<1, 64>>>(Ramp(2), Raw(64)); }

KERNEL overwrite_by_hand(const int* in, int* out) {
  int value;
  asm volatile(LOAD "%0, %1, off\n" WAIT_LOADS "v_mov_b32 %0, 7\n" NO_LOADS  // overwritten: missing-waitcnt
               : "=&v"(value)
               : "v"(in + THREAD), [left] "n"(bug ? 9 : 0));
  out[THREAD] = value;
}
CASE(overwritten) { overwrite_by_hand<bug><<<1, 64>>>(Ramp(64), Raw(64)); }

// Two tiles are loaded straight into LDS, and the second may still be under way at the barrier.
KERNEL stage_by_hand(const int* in, int* out) {
#ifdef __gfx942__
  __shared__ int tiles[2][128];
  for (int tile = 0; tile < 2; tile++) {
    const unsigned row = __builtin_amdgcn_readfirstlane(unsigned(uintptr_t(&tiles[tile][THREAD & 64])));
    asm volatile("s_mov_b32 m0, %1\n s_nop 0\n global_load_lds_dword %0, off" ::"v"(in + THREAD), "s"(row) : "memory");
  }
  asm volatile(WAIT_LOADS "s_barrier" : : [left] "n"(bug ? 2 : 1) : "memory");
  out[THREAD] = tiles[0][127 - THREAD];  // staged_late: missing-waitcnt
#endif
}
CASE(staged_late) { stage_by_hand<bug><<<1, 128>>>(Ramp(128), Raw(128)); }

#define GLOBAL(pointer) ((__attribute__((address_space(1))) int*)(pointer))
#define SHARED(pointer) ((__attribute__((address_space(3))) int*)(pointer))

// The same with gfx1250's transfers, for which the compiler adds no wait.
KERNEL stage_asynchronously(const int* in, int* out) {
#ifdef __gfx1250__
  __shared__ int tiles[2][128];
  for (int tile = 0; tile < 2; tile++) {
    __builtin_amdgcn_global_load_async_to_lds_b32(GLOBAL(in + THREAD), SHARED(&tiles[tile][THREAD ^ 31]), 0, 0);
  }
  __builtin_amdgcn_s_wait_asynccnt(bug ? 2 : 1);
  __syncthreads();
  out[THREAD] = tiles[0][127 - THREAD];  // async_load: missing-waitcnt
#endif
}
CASE(async_load) { stage_asynchronously<bug><<<1, 128>>>(Ramp(128), Raw(128)); }

KERNEL store_asynchronously(int* out) {
#ifdef __gfx1250__
  __shared__ int tile[64];
  for (int round = 0; round < 2; round++) {
    tile[THREAD] = round;  // async_store: missing-waitcnt
    __syncthreads();
    __builtin_amdgcn_global_store_async_from_lds_b32(GLOBAL(out + 64 * round + THREAD), SHARED(tile + THREAD), 0, 0);
    __builtin_amdgcn_s_wait_asynccnt(bug ? 1 : 0);
  }
#endif
}
CASE(async_store) { store_asynchronously<bug><<<1, 64>>>(Raw(128)); }

// Each tile has four rows, and counts once.
KERNEL stage_tiles(const int* in, int* out) {
#ifdef __gfx1250__
  __shared__ int tiles[2][32];
  for (int tile = 0; tile < 2; tile++) {
    const int place = uintptr_t(SHARED(tiles[tile]));
    __builtin_amdgcn_tensor_load_to_lds_d2({1, place, int(uintptr_t(in)), int(uintptr_t(in) >> 32 | 2u << 30)},
                                           {2 << 16, 8 << 16, 4 << 16, 8 << 16, 4, 8, 0, 0}, 0);
  }
  __builtin_amdgcn_s_wait_tensorcnt(1);
  out[THREAD] = tiles[bug][THREAD % 8];  // tensor_load: missing-waitcnt
#endif
}
CASE(tensor_load) { stage_tiles<bug><<<1, 32>>>(Ramp(32), Raw(32)); }
