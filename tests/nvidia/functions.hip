// The library's functions that a card computes in its own way, where that way is least accurate.
#include <cmath>
#include <cstring>
#include <limits>

#include "../runtime/check.h"

constexpr int COUNT = 1 << 14;

int failures;

template <class T, class Function> __global__ void apply(T* x, const T* y, Function function) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = function(x[i], y[i]);
}

long double rsqrt(long double x) { return 1 / std::sqrt(x); }
long double exp10(long double x) { return exp10l(x); }
long double exp10f(long double x) { return exp10l(x); }

// Every pair of these comes first, with both signs.
template <class T> std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const T overflow = std::log(Limits::max());
  return {0, Limits::denorm_min(), Limits::min(), Limits::epsilon(), .5, 1, 2, 3, overflow - T(.01), overflow + T(.5),
          overflow + 1, 1e10, Limits::max(), Limits::infinity(), NAN};
}

// `operands` gives x and y for a share from 0 to 1.
template <class T, class Operands, class OnDevice, class OnHost>
void check(const char* name, double bound, Operands operands, OnDevice on_gpu, OnHost on_host) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> xs(COUNT), ys(COUNT), found(COUNT);
  const std::vector<T> special = special_values<T>();
  const int kinds = 2 * special.size(), first = kinds * kinds;
  auto value = [&](int kind) { return kind % 2 ? -special[kind / 2] : special[kind / 2]; };
  for (int i = 0; i < first; i++) xs[i] = value(i % kinds), ys[i] = value(i / kinds);
  for (int i = first; i < COUNT; i++) std::tie(xs[i], ys[i]) = operands((i - first + .37) / (COUNT - first));
  T* results = on_device(xs);
  apply<<<COUNT / 256, 256>>>(results, on_device(ys), on_gpu);
  OK(hipMemcpy(found.data(), results, COUNT * sizeof(T), hipMemcpyDeviceToHost));
  double worst = 0;
  for (int i = 0; i < COUNT; i++) {
    const long double exact = on_host(xs[i], ys[i]);
    if (std::isnan(exact) && std::isnan(found[i])) continue;
    if (std::isinf(exact) || exact == 0) {
      // AMD's own expm1 and log1p lose the sign of a zero.
      const bool keeps_sign = exact == 0 && !strstr(name, "expm1") && !strstr(name, "log1p");
      const bool is_right = found[i] == exact && (!keeps_sign || std::signbit(found[i]) == std::signbit(exact));
      if (!is_right) fprintf(stderr, "%s of %a, %a is %a\n", name, xs[i], ys[i], found[i]);
      failures += !is_right;
      continue;
    }
    const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
    const double error = found[i] == T(exact) ? 0 : std::abs(found[i] - exact) / std::ldexp(1.0L, exponent - Limits::digits);
    CHECK(!std::isnan(error));
    worst = std::max(worst, error);
  }
  printf("%s in %zu bytes is up to %.2f ulps off\n", name, sizeof(T), worst);
  fflush(stdout);
  failures += worst > bound;
}

#define SWEEP(T, call, bound, first, second)                                                     \
  check<T>(#call, bound, [](double share) { using Real = T; const T x = first; return std::pair<T, T>(x, second); }, \
           [] __device__(T x, T y) { return call; }, [](long double x, long double y) { return call; })

#define BOTH(...) SWEEP(float, __VA_ARGS__), SWEEP(double, __VA_ARGS__)

// From the least denormal to the largest number, as the share goes from 0 to 1.
#define ANY_SIZE                                                                                                  \
  exp2(numeric_limits<Real>::max_exponent * (2 * share - 1) + (numeric_limits<Real>::digits - 3) * (share - 1))

int main() {
  using namespace std;
  SWEEP(float, pow(x, y), 4, .3 + 3 * share, 87 * sin(1e4 * share) / log(x));
  SWEEP(float, pow(x, y), 4, exp(190 * share - 102), sin(1e4 * share));
  SWEEP(float, tanh(x), 3, 20 * share - 10, 0);
  SWEEP(float, erf(x), 3, 10 * share - 5, 0);
  SWEEP(double, exp(x), 1, 1500 * share - 750, 0);
  SWEEP(double, exp(x), 1, sinh(20 * share - 10), 0);
  SWEEP(double, pow(x, y), 2, .3 + 3 * share, 700 * sin(1e4 * share) / log(x));
  SWEEP(double, pow(x, y), 2, ANY_SIZE, sin(1e4 * share));
  BOTH(pow(decltype(x)(10), x), 4, 70 * share - 35, 0);
  BOTH(pow(x, decltype(x)(2.25)), 4, 5 * share, 0);
  SWEEP(double, exp2(x), 1, 2200 * share - 1100, 0);
  SWEEP(float, exp10f(x), 3, 90 * share - 48, 0);
  SWEEP(double, exp10(x), 1.5, 650 * share - 330, 0);
  SWEEP(float, exp(x), 3, 200 * share - 108, 0);
  BOTH(expm1(x), 2, sinh(15 * share - 7.5), 0);
  BOTH(log(x), 2, 3 * share, 0);
  BOTH(log(x), 2, ANY_SIZE, 0);
  BOTH(log2(x), 1.5, 3 * share, 0);
  BOTH(log10(x), 3, 3 * share, 0);
  BOTH(log10(x), 3, ANY_SIZE, 0);
  BOTH(log1p(x), 1.5, 3 * share - 1, 0);
  BOTH(log1p(x), 1.5, ANY_SIZE, 0);
  BOTH(sinh(x), 3, sinh(15 * share - 7.5), 0);
  BOTH(cosh(x), 4, sinh(15 * share - 7.5), 0);
  SWEEP(double, tanh(x), 2, sinh(8 * share - 4), 0);
  BOTH(asinh(x), 2, sinh(100 * share - 50), 0);
  BOTH(acosh(x), 2, cosh(50 * share * share), 0);
  BOTH(atanh(x), 2, 2 * share - 1, 0);
  BOTH(sin(x), 2, sinh(50 * share - 25), 0);
  BOTH(cos(x), 2, sinh(50 * share - 25), 0);
  BOTH(tan(x), 3, sinh(50 * share - 25), 0);
  BOTH(hypot(x, y), 2.5, ANY_SIZE, x * sin(1e4 * share));
  SWEEP(float, cbrt(x), 2, ANY_SIZE, 0);
  SWEEP(double, rsqrt(x), 1.5, ANY_SIZE, 0);
  return failures != 0;
}
