// What generated kernels are made of. Each operation is defined for all operands, and the same on host and device.
#pragma once

#define BOTH __attribute__((host, device)) inline
#define CALLED __attribute__((host, device, noinline)) static

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long;
using i64 = long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <class T> using Pair = T __attribute__((ext_vector_type(2)));

// The last wave of a workgroup is partly idle, in either wave size.
constexpr u32 THREADS = 80, GROUPS = 2, INPUTS = 256, OUTPUTS = 16, TOTALS = 4;

template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> BOTH T least(T a, T b) { return a < b ? a : b; }
template <class T> BOTH T most(T a, T b) { return a > b ? a : b; }
template <class T> BOTH T shift_left(T a, u32 count) { return T(a << (count & (8 * sizeof(T) - 1))); }
template <class T> BOTH T shift_right(T a, u32 count) { return T(a >> (count & (8 * sizeof(T) - 1))); }
template <class T> BOTH T divisor(T b) {
    // LLVM 19 shortens an unsigned division wrongly if it sees that the operands are sign-extended.
    if constexpr (sizeof(T) == 8 && !is_signed<T>) b ^= (b & 1) << 40;
    return b == 0 || (is_signed<T> && b == T(-1)) ? T(7) : b;
}
template <class T> BOTH T high_product(T a, T b) { return T((__int128(a) * __int128(b)) >> (8 * sizeof(T))); }
template <class T> BOTH T saturating_add(T a, T b) { return __builtin_elementwise_add_sat(Pair<T>(a), Pair<T>(b)).x; }
template <class T> BOTH T saturating_sub(T a, T b) { return __builtin_elementwise_sub_sat(Pair<T>(a), Pair<T>(b)).x; }
template <class T> BOTH T overflows(T a, T b) {
    T ignored;
    return __builtin_add_overflow(a, b, &ignored) + 2 * __builtin_mul_overflow(a, b, &ignored);
}
BOTH u32 leading_zeros(u64 a) { return a ? __builtin_clzl(a) : 64; }
BOTH u32 trailing_zeros(u32 a) { return a ? __builtin_ctz(a) : 32; }

// A NaN's sign and payload are the hardware's to choose, and LLVM often loses the sign of a zero. So neither may show.
template <class T> BOTH T number(T a) { return a < 0 || a > 0 ? a : T(42); }
template <class T> BOTH T smaller(T a, T b) { return __builtin_elementwise_min(a, b); }
template <class T> BOTH T larger(T a, T b) { return __builtin_elementwise_max(a, b); }
BOTH u64 bits(f16 a) { return a == 0 ? 0 : __builtin_bit_cast(u16, number(a)); }
BOTH u64 bits(f32 a) { return a == 0 ? 0 : __builtin_bit_cast(u32, number(a)); }
BOTH u64 bits(f64 a) { return a == 0 ? 0 : __builtin_bit_cast(u64, number(a)); }
template <class T> BOTH u64 bits(T a) { return u64(a); }
BOTH f16 f16_of_bits(u64 a) { return number(__builtin_bit_cast(f16, u16(a))); }
BOTH f32 f32_of_bits(u64 a) { return number(__builtin_bit_cast(f32, u32(a))); }
BOTH f64 f64_of_bits(u64 a) { return number(__builtin_bit_cast(f64, a)); }

template <class To, class From> BOTH To whole(From a) {
    constexpr From limit = sizeof(From) == 2 && sizeof(To) > 1 ? From(0x7000) : From(1ul << (8 * sizeof(To) - 2));
    return a < limit && a > (is_signed<To> ? -limit : From(-1)) ? To(a) : To(5);
}

template <class T> BOTH T fused(T a, T b, T c) {
#ifndef __HIP_DEVICE_COMPILE__
    // The host would round to f32 first.
    if constexpr (sizeof(T) == 2) return T(__builtin_fma(a, b, c));
#endif
    return __builtin_elementwise_fma(a, b, c);
}

template <class T> BOTH T packed(T a, T b, T c) {
    Pair<T> first{a, b}, second{c, a};
    Pair<T> product = first * second.yx;
    Pair<T> sum = product - second;
    return T(sum.x + sum.y);
}

CALLED u32 recursive(u32 depth, u32 value) {
    return depth ? recursive(depth - 1, value * 5 + depth) * 3 ^ value : value;
}

struct Shape {
    BOTH virtual u32 area(u32 side) const { return side * side; }
};
struct Triangle : Shape {
    BOTH u32 area(u32 side) const override { return side * (side + 1) / 2; }
};
CALLED u32 area(const Shape& shape, u32 side) { return shape.area(side); }
BOTH u32 virtual_area(u32 which, u32 side) {
    Shape square;
    Triangle triangle;
    return area(which & 1 ? square : triangle, side);
}

// What one thread can reach in one step of a kernel. It reads the LDS that the step before wrote.
struct Context {
    u32 thread, group;
    const u64* input;
    u64* output;
    u32* totals;
    const u64* shared;
    u64* own_shared;

    BOTH Context(u32 thread, u32 group, const u64* input, u64* results, u64 (*lds)[THREADS], u32 step)
        : thread(thread), group(group), input(input), output(results + TOTALS + (group * THREADS + thread) * OUTPUTS),
          totals(reinterpret_cast<u32*>(results)), shared(lds[~step & 1]), own_shared(lds[step & 1] + thread) {}

    template <class T> BOTH T read(u32 index) const { return reinterpret_cast<const T*>(input)[index % INPUTS]; }
    template <class T> BOTH T read_shared(u32 index) const { return reinterpret_cast<const T*>(shared)[index % THREADS]; }
    BOTH void add(u32 index, u32 value) const { __atomic_fetch_add(totals + index % TOTALS, value, __ATOMIC_RELAXED); }
};

template <u32 STEP, class Program> BOTH void advance(Program& program, const Context& context) {
    if constexpr (STEP == 0) program.start(context);
    if constexpr (STEP == 1) program.first(context);
    if constexpr (STEP == 2) program.second(context), program.finish(context);
}

#ifdef __HIP_DEVICE_COMPILE__
__attribute__((device)) inline void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define KERNEL(name, Program)                                                                       \
    extern "C" __attribute__((global)) void name(const u64* __restrict__ input, u64* output) {      \
        __attribute__((shared)) u64 lds[2][THREADS];                                                \
        u32 thread = __builtin_amdgcn_workitem_id_x(), group = __builtin_amdgcn_workgroup_id_x();   \
        Program program;                                                                            \
        advance<0>(program, {thread, group, input, output, lds, 0});                                \
        barrier();                                                                                  \
        advance<1>(program, {thread, group, input, output, lds, 1});                                \
        barrier();                                                                                  \
        advance<2>(program, {thread, group, input, output, lds, 2});                                \
    }
#else
#define KERNEL(name, Program) \
    extern "C" void name(const u64* input, u64* output) { simulate<Program>(input, output); }

template <class Program> void simulate(const u64* input, u64* output) {
    for (u32 group = 0; group < GROUPS; group++) {
        u64 lds[2][THREADS];
        Program programs[THREADS];
        for (u32 i = 0; i < THREADS; i++) advance<0>(programs[i], {i, group, input, output, lds, 0});
        for (u32 i = 0; i < THREADS; i++) advance<1>(programs[i], {i, group, input, output, lds, 1});
        for (u32 i = 0; i < THREADS; i++) advance<2>(programs[i], {i, group, input, output, lds, 2});
    }
}
#endif
