// The compiler's divisions under each rounding mode. Their steps round too, so a quotient may be one place off the
// one that IEEE 754 asks for.
#include <cmath>
#include <random>

#include "../runtime/check.h"

template <int mode, class T> __global__ void divide(const T* numerators, const T* denominators, T* quotients) {
#ifdef __HIP_DEVICE_COMPILE__
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  T numerator = numerators[id], denominator = denominators[id];
  asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), %2\n s_nop 2" : "+v"(numerator), "+v"(denominator) : "i"(5 * mode));
  T quotient = numerator / denominator;
  asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0\n s_nop 2" : "+v"(quotient));
  quotients[id] = quotient;
#endif
}

// `Bits` is the integer of the same size, in which neighbouring numbers differ by one.
template <int mode, class T, class Bits> void check() {
  constexpr int count = 2048, fraction_bits = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
  std::mt19937_64 random(mode);
  std::vector<T> numerators(count), denominators(count);
  for (int i = 0; i < count; i++) {
    // Every other denominator is a power of two, for which no step but the last is inexact.
    numerators[i] = __builtin_bit_cast(T, Bits(random()));
    denominators[i] = __builtin_bit_cast(T, Bits(random() & ~0ull << i % 2 * fraction_bits));
  }
  T* quotients = on_device(numerators);
  divide<mode><<<count / 64, 64>>>(on_device(numerators), on_device(denominators), quotients);
  const std::vector<T> found = fetch(quotients, count);
  for (int i = 0; i < count; i++) {
    const long double exact = (long double)numerators[i] / (long double)denominators[i];
    if (std::isnan(exact)) {
      CHECK(found[i] != found[i]);
      continue;
    }
    const T nearest = T(exact);
    const bool moves = mode == 1 ? nearest < exact : mode == 2 ? nearest > exact : fabsl(nearest) > fabsl(exact);
    const Bits wanted = __builtin_bit_cast(Bits, nearest) + moves * (fabsl(nearest) > fabsl(exact) ? -1 : 1);
    const Bits off = __builtin_bit_cast(Bits, found[i]) - wanted;
    if (off == 0 || (i % 2 == 0 && (off == 1 || off == Bits(-1)))) continue;
    printf("mode %d: %La / %La gave %La\n", mode, (long double)numerators[i], (long double)denominators[i], (long double)found[i]);
    exit(1);
  }
}

template <int mode> void check_each_format() {
  check<mode, _Float16, uint16_t>();
  check<mode, float, uint32_t>();
  check<mode, double, uint64_t>();
}

int main() {
  check_each_format<1>();
  check_each_format<2>();
  check_each_format<3>();
}
