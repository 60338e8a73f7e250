// The device's maths library against the host's in long double. The bounds, in units in the last place, are those of
// the OpenCL specification, which AMD's library documents that it meets. Its tgamma overflows inside below -31.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <vector>

#define FUNCTIONS(X)                                                                                                \
    X(acos(x), 4) X(acosh(x), 4) X(asin(x), 4) X(asinh(x), 4) X(atan(x), 5) X(atanh(x), 5) X(atan2(x, y), 6)        \
    X(cbrt(x), 2) X(cos(x), 4) X(cosh(x), 4) X(erf(x), 16) X(erfc(x), 16) X(exp(x), 3) X(exp2(x), 3) X(expm1(x), 3) \
    X(fmod(x, y), 0) X(hypot(x, y), 4) X(log(x), 3) X(log2(x), 3) X(log10(x), 3) X(log1p(x), 2) X(logb(x), 0)       \
    X(pow(x, y), 16) X(remainder(x, y), 0) X(round(x), 0) X(sin(x), 4) X(sinh(x), 4) X(sqrt(x), 0.5) X(tan(x), 5)   \
    X(tanh(x), 5) X(tgamma(fabs(x)), 16) X(x / y, 0.5)

constexpr int COUNT = 2048;

template <class T, class Function> __global__ void apply(const T* x, const T* y, T* results, Function function) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = function(x[i], y[i]);
}

// Every pair of the special values, then numbers near 1, then numbers of any size.
template <class T> void fill(T* x, T* y) {
    using Limits = std::numeric_limits<T>;
    std::vector<T> special = {0, 1, 2, 0.5, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), NAN};
    std::mt19937 random(1);
    for (int i = 0; i < COUNT; i++) {
        for (auto [values, place] : {std::pair{x, i}, std::pair{y, i / 18}}) {
            int reach = i < COUNT * 3 / 4 ? 7 : Limits::max_exponent;
            T size = std::ldexp(std::uniform_real_distribution<T>(0.5, 1)(random), int(random() % (2 * reach)) - reach);
            values[i] = i < 18 * 18 ? special[place % 9] * (place % 18 < 9 ? 1 : -1) : random() % 3 ? size : -size;
        }
    }
}

template <class T> long double error_in_ulps(T found, long double exact) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(found) || std::isnan(exact)) return std::isnan(found) == std::isnan(exact) ? 0 : INFINITY;
    if (found == T(exact)) return 0;
    int exponent = std::max(exact == 0 ? Limits::min_exponent : std::ilogb(exact) + 1, Limits::min_exponent);
    return std::fabs(found - exact) / std::ldexp(1.0L, std::min(exponent, Limits::max_exponent) - Limits::digits);
}

template <class T> int failures() {
    T *xs, *ys, *results;
    for (T** array : {&xs, &ys, &results}) {
        if (hipMallocManaged(array, COUNT * sizeof(T)) != hipSuccess) return 1;
    }
    fill(xs, ys);
    auto fails = [&](const char* name, double bound, auto on_device, auto on_host) {
        apply<<<COUNT / 256, 256>>>(xs, ys, results, on_device);
        if (hipDeviceSynchronize() != hipSuccess) return true;
        for (int i = 0; i < COUNT; i++) {
            long double exact = on_host(xs[i], ys[i]), error = error_in_ulps(results[i], exact);
            if (error <= bound) continue;
            std::printf("%s of %a, %a in %zu bytes is %a, %Lg ulps from %La\n", name, xs[i], ys[i], sizeof(T), results[i], error, exact);
            return true;
        }
        return false;
    };
    using namespace std;
#define CHECK(call, bound) \
    +fails(#call, bound, [] __device__(T x, T y) { return call; }, [](long double x, long double y) { return call; })
    return 0 FUNCTIONS(CHECK);
}

int main() { return failures<float>() + failures<double>() != 0; }
