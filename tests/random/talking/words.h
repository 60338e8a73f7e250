// What kernels whose waves and workgroups talk are made of.
//
// A kernel is a series of steps. The host runs each step for every thread of the grid before it starts the next. That
// is one of the orders that a GPU may take, and in it no wait has to wait, so the same text serves as the reference.
#pragma once

#define BOTH __attribute__((host, device, always_inline)) inline

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;

// `alias` is `data + SKEW`, and `links[i]` is `data + SKEW * i`. `data` starts with random bytes, and `zeros` without.
#define PARAMETERS u32 *results, u8 *data, u8 *alias, u8 *const *links, u8 *zeros
constexpr u32 SKEW = 16, LINKS = 4;

struct Sizes {
    u32 block[3], grid[3], lds, data, zeros;
    BOTH constexpr u32 threads() const { return block[0] * block[1] * block[2]; }
    BOTH constexpr u32 groups() const { return grid[0] * grid[1] * grid[2]; }
};

BOTH u32 mix(u32 a, u64 b) { return (a << 7 | a >> 25) + 0x9e3779b9 ^ u32(b) + u32(b >> 32); }
BOTH u32 least(u32 a, u32 b) { return a < b ? a : b; }
BOTH u64 widen(u32 a) { return u64(~a) << 32 | a; }

struct Thread {
    u32 id, group;
    u8* lds;
    // All that the thread learns ends up in `v`. `held` keeps a value for a later step, and `early` one from the start.
    u32 v, held, early;
    // The host's counts of the `ONLY` blocks that leave the thread out, or that it has left the kernel.
    u32 idle;
};

#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define AGENT __HIP_MEMORY_SCOPE_AGENT
#define SYSTEM __HIP_MEMORY_SCOPE_SYSTEM
#define RELAXED __ATOMIC_RELAXED
#define SEQ_CST __ATOMIC_SEQ_CST
#define RESULT results[t.group * sizes.threads() + t.id]

// The compiler cannot tell that this adds nothing, so it stays a read-modify-write.
#define PEEK_BY_ADDING(flag, ...) __hip_atomic_fetch_add(flag, u32(alias == data), __VA_ARGS__)
#ifdef FOR_CHECKER
// Atomic loads and stores are often ordinary instructions, which a race checker cannot tell from those that race.
#define PEEK PEEK_BY_ADDING
#define RAISE __hip_atomic_exchange
#else
#define PEEK __hip_atomic_load
#define RAISE __hip_atomic_store
#endif

#ifdef __HIP_DEVICE_COMPILE__

#define FENCE(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define SYNC_WAVE (FENCE(RELEASE, "wavefront"), __builtin_amdgcn_wave_barrier(), FENCE(ACQUIRE, "wavefront"))
#define BARRIER (FENCE(RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), FENCE(ACQUIRE, "workgroup"))
#define SLEEP __builtin_amdgcn_s_sleep(1)
#define UNIFORM(value) u32(__builtin_amdgcn_readfirstlane(value))
#define HELD_BY(thread) u32(__builtin_amdgcn_ds_bpermute(4 * (thread), t.held))
#define STEP
#define STEP_BACKWARDS
#define ONLY(condition) if (condition)
#define LEAVE return void(RESULT = t.v)

#define LINEAR(kind, size)                                                                              \
    ((size[0] > 1 ? __builtin_amdgcn_##kind##_id_x() : 0) +                                             \
     size[0] * ((size[1] > 1 ? __builtin_amdgcn_##kind##_id_y() : 0) +                                  \
                size[1] * (size[2] > 1 ? __builtin_amdgcn_##kind##_id_z() : 0)))

#define BEGIN(name, bound, ...)                                                                         \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, bound))) void name(PARAMETERS) {   \
        constexpr Sizes sizes{__VA_ARGS__};                                                             \
        __attribute__((shared, aligned(16))) u8 lds[sizes.lds + 1];                                     \
        Thread t{LINEAR(workitem, sizes.block), LINEAR(workgroup, sizes.grid), lds};

#else

#define FENCE(order, scope) void()
#define SYNC_WAVE void()
#define BARRIER void()
#define SLEEP void()
#define UNIFORM(value) (value)
#define HELD_BY(thread) (&t - t.id)[thread].held
#define STEP for (Thread* at = grid.first; at != grid.end; at++) if (Thread& t = *at; !t.idle)
#define STEP_BACKWARDS for (Thread* at = grid.end; at-- != grid.first;) if (Thread& t = *at; !t.idle)
#define ONLY(condition) if (Narrowing narrowing(grid, [](Thread& t) -> bool { return condition; }); true)
#define LEAVE (RESULT = t.v, t.idle = 1)

#define BEGIN(name, bound, ...)                                \
    extern "C" const Sizes name##_sizes{__VA_ARGS__};          \
    extern "C" void name(PARAMETERS) {                         \
        constexpr Sizes sizes{__VA_ARGS__};                    \
        Grid grid(sizes);

struct Grid {
    u8* lds;
    Thread *first, *end;

    explicit Grid(const Sizes& sizes) {
        const u32 pitch = (sizes.lds + 15) / 16 * 16;
        lds = new u8[pitch * sizes.groups()];
        first = end = new Thread[sizes.groups() * sizes.threads()];
        for (u32 group = 0; group < sizes.groups(); group++) {
            for (u32 id = 0; id < sizes.threads(); id++) *end++ = {id, group, lds + pitch * group};
        }
    }
    ~Grid() { delete[] lds, delete[] first; }
};

struct Narrowing {
    Grid& grid;

    Narrowing(Grid& grid, bool (*stays)(Thread&)) : grid(grid) {
        for (Thread* at = grid.first; at != grid.end; at++) at->idle += at->idle || !stays(*at);
    }
    ~Narrowing() {
        for (Thread* at = grid.first; at != grid.end; at++) at->idle -= at->idle != 0;
    }
};

#endif

#define END STEP LEAVE; }
