// One launch of a kernel of about INSTRUCTIONS instructions, each of which runs once in each wave.
#include <hip/hip_runtime.h>

constexpr unsigned THREADS = 64, STEPS = INSTRUCTIONS / 8;

// A step has vector and scalar arithmetic, a load, and a branch that every other step takes.
__global__ void walk(unsigned* values) {
    unsigned value = threadIdx.x, offset = 4 * threadIdx.x, count = 0, loaded;
    asm volatile(
        ".rept %5\n"
        "global_load_b32 %2, %3, %4\n"
        "s_add_u32 %1, %1, 1\n"
        "s_waitcnt vmcnt(0)\n"
        "v_add3_u32 %0, %0, %2, %1\n"
        "s_bitcmp1_b32 %1, 0\n"
        "s_cbranch_scc1 2\n"
        "v_mul_u32_u24 %0, 5, %0\n"
        "v_xor_b32 %0, %3, %0\n"
        ".endr"
        : "+&v"(value), "+&s"(count), "=&v"(loaded)
        : "v"(offset), "s"(values), "n"(STEPS)
        : "scc", "memory");
    values[threadIdx.x] = value;
}

int main() {
    unsigned* values;
    if (hipMallocManaged(&values, THREADS * sizeof(unsigned)) != hipSuccess) return 1;
    for (unsigned thread = 0; thread < THREADS; thread++) values[thread] = thread * thread;
    walk<<<1, THREADS>>>(values);
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    for (unsigned thread = 0; thread < THREADS; thread++) {
        unsigned value = thread;
        for (unsigned count = 1; count <= STEPS; count++) {
            value += thread * thread + count;
            if (count % 2 == 0) value = (value & 0xffffff) * 5 ^ 4 * thread;
        }
        if (values[thread] != value) return 1;
    }
}
