// One kernel for each of the functions that a card computes in its own way, and some with their signs changed.
#include <hip/hip_runtime.h>

#define KERNEL(T, name, call)                             \
  extern "C" __global__ void name(T* xs, const T* ys) {   \
    const T x = xs[threadIdx.x], y = ys[threadIdx.x];     \
    xs[threadIdx.x] = call;                               \
  }
#define BOTH(name, call) KERNEL(float, name##_f32, call) KERNEL(double, name##_f64, call)

BOTH(log, log(x))
BOTH(log10, log10(x))
BOTH(log1p, log1p(x))
BOTH(log1p_negated, -log1p(-x))
BOTH(asinh, asinh(x))
BOTH(atanh, atanh(x))
BOTH(pow, pow(x, y))
BOTH(pow_of_constant, pow(decltype(x)(10), y))
BOTH(exp, exp(x))
BOTH(exp_negated, -exp(-x))
BOTH(expm1, expm1(x))
BOTH(sinh, sinh(x))
BOTH(cosh, cosh(x))
KERNEL(float, exp10_f32, exp10f(x))
KERNEL(float, cbrt_f32, cbrt(x))
KERNEL(double, tan_f64, tan(x))
KERNEL(double, log2_f64, log2(x))
KERNEL(double, tanh_f64, tanh(x))
KERNEL(double, tanh_of_exp_f64, tanh(1 + exp(x)))
KERNEL(double, sin_f64, sin(x))
KERNEL(double, rsqrt_f64, rsqrt(x))
BOTH(hypot, hypot(x, y))

// The division's steps are still in the registers that the next round's reductions write under their masks.
extern "C" __global__ void kepler(double* xs, int steps) {
  const double mean = xs[threadIdx.x];
  double x = mean;
  for (int step = 0; step < steps; step++) x -= (x - 0.3 * sin(x) - mean) / (1 - 0.3 * cos(x));
  xs[threadIdx.x] = x;
}
