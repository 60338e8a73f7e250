// The library's functions that a card computes in its own way, where that way is least accurate.
#include <cmath>
#include <limits>

#include "../runtime/check.h"

constexpr int COUNT = 1 << 14;

template <class T, class Function> __global__ void apply(T* x, const T* y, Function function) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = function(x[i], y[i]);
}

// `operands` gives x and y for a share from 0 to 1.
template <class T, class Operands, class OnDevice, class OnHost>
void check(const char* name, double bound, Operands operands, OnDevice on_gpu, OnHost on_host) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> xs(COUNT), ys(COUNT), found(COUNT);
  for (int i = 0; i < COUNT; i++) std::tie(xs[i], ys[i]) = operands((i + .37) / COUNT);
  T* results = on_device(xs);
  apply<<<COUNT / 256, 256>>>(results, on_device(ys), on_gpu);
  OK(hipMemcpy(found.data(), results, COUNT * sizeof(T), hipMemcpyDeviceToHost));
  double worst = 0;
  for (int i = 0; i < COUNT; i++) {
    const long double exact = on_host(xs[i], ys[i]);
    const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
    const double error = found[i] == T(exact) ? 0 : std::abs(found[i] - exact) / std::ldexp(1.0L, exponent - Limits::digits);
    CHECK(!std::isnan(error));
    worst = std::max(worst, error);
  }
  printf("%s is up to %.2f ulps off\n", name, worst);
  CHECK(worst <= bound);
}

#define SWEEP(T, call, bound, first, second)                                                     \
  check<T>(#call, bound, [](double share) { const T x = first; return std::pair<T, T>(x, second); }, \
           [] __device__(T x, T y) { return call; }, [](long double x, long double y) { return call; })

int main() {
  using namespace std;
  SWEEP(float, pow(x, y), 4, .3 + 3 * share, 87 * sin(1e4 * share) / log(x));
  SWEEP(float, pow(x, y), 4, exp(190 * share - 102), sin(1e4 * share));
  SWEEP(float, tanh(x), 3, 20 * share - 10, 0);
  SWEEP(float, erf(x), 3, 10 * share - 5, 0);
  SWEEP(double, exp(x), 1, 1500 * share - 750, 0);
  SWEEP(double, exp(x), 1, sinh(20 * share - 10), 0);
}
