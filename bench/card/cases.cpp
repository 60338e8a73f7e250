// The cases of kernels.h.
#include "on_host.h"

CASE(black_scholes, "") { IN_A_ROW(black_scholes), scalars(job, 0.02f, 0.3f), inputs(job, {n, n, n}), outputs(job, {n, n}); }
CASE(gelu, "") { IN_A_ROW(gelu), scalars(job, 4 * n), inputs(job, {4 * n}), outputs(job, {4 * n}); }
CASE(haversine, "") { IN_A_ROW(haversine), scalars(job, 0.3f, 0.7f), inputs(job, {n, n}), outputs(job, {n}); }
CASE(tone_map, "") { IN_A_ROW(tone_map), scalars(job, 0.45f), inputs(job, {3 * n}), outputs(job, {3 * n}); }
CASE(polar, "") { IN_A_ROW(polar), inputs(job, {n, n}), outputs(job, {n, n}); }
CASE(adam, "") { IN_A_ROW(adam), scalars(job, 4 * n, 0.1f), inputs(job, {4 * n, 4 * n, 4 * n}), outputs(job, {4 * n}); }
CASE(planck_f64, "") { IN_A_ROW(planck_f64), scalars(job, 8), inputs<double>(job, {n}), outputs<double>(job, {n}); }
CASE(orbit_f64, "") { IN_A_ROW(orbit_f64), scalars(job, 16), inputs<double>(job, {n}), outputs<double>(job, {n}); }

CASE(permute_axes, "") {
  IN_A_ROW(permute_axes), scalars(job, 65520, 3, 28, 30), inputs(job, {65520}), outputs(job, {65520});
}

CASE(modular_power, "") {
  IN_A_ROW(modular_power), scalars(job, 998244353u), inputs<unsigned>(job, {n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(fourier_sum, "") { IN_A_ROW(fourier_sum), scalars(job, 32), inputs(job, {64, n}), outputs(job, {2 * n}); }

CASE(lennard_jones, "") {
  IN_A_ROW(lennard_jones), scalars(job, 64), inputs(job, {3 * 64, 3 * n}), outputs(job, {n});
  job.outliers = 1e-3;
}

CASE(k_means, "") {
  IN_A_ROW(k_means), scalars(job, 8, 16, n), inputs(job, {8 * 16, 16 * n}), outputs<int>(job, {n});
  job.outliers = 1e-3;
}

CASE(fir_filter, "") { IN_A_ROW(fir_filter), scalars(job, 63), inputs(job, {63, n + 63}), outputs(job, {n}); }

CASE(ray_spheres, "") {
  IN_A_SQUARE(ray_spheres), scalars(job, side, 64), inputs(job, {4 * 64}), outputs(job, {n});
  job.outliers = 1e-2;
}

CASE(embedding_bag, "") {
  IN_A_ROW(embedding_bag), scalars(job, 64, 20), inputs<unsigned>(job, {n / 64 * 20}), inputs(job, {1024 * 64});
  outputs(job, {n});
}

CASE(binary_search, "") {
  IN_A_ROW(binary_search), scalars(job, 5000), job.input<float>(5000, [](size_t i) { return i / 5000.0f; });
  inputs(job, {n}), outputs<int>(job, {n});
  job.tolerance = 0;
}

CASE(warp_image, "") { IN_A_SQUARE(warp_image), scalars(job, side), inputs<uint8_t>(job, {3 * n}), outputs(job, {3 * n}); }

CASE(forest, "") {
  IN_A_ROW(forest), scalars(job, 8, n), inputs<unsigned>(job, {8 * 128}), inputs(job, {8 * 128, 8 * n}), outputs(job, {n});
}

CASE(checksum, "") {
  IN_A_ROW(checksum), scalars(job, 8, n), inputs<unsigned>(job, {256, 8 * n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(blur_tile, "") { IN_A_SQUARE(blur_tile), scalars(job, side), inputs(job, {n}), outputs(job, {n}); }
CASE(potential_tiled, "") { IN_A_ROW(potential_tiled), scalars(job, 256), inputs(job, {4 * 256, 4 * n}), outputs(job, {n}); }
CASE(fft, "") { IN_A_ROW(fft), scalars(job, 512), inputs(job, {512, 4 * n}), outputs(job, {4 * n}); }

CASE(cheapest_path, "") {
  IN_A_ROW(cheapest_path), scalars(job, 16, n), inputs<unsigned>(job, {16 * n}), outputs<unsigned>(job, {n});
  job.tolerance = 0;
}

CASE(softmax, "") { IN_A_ROW(softmax), scalars(job, 1024), inputs(job, {4 * n}), outputs(job, {4 * n}); }

CASE(quantised_product, "") {
  IN_A_ROW(quantised_product), scalars(job, 1024), inputs<unsigned>(job, {4 * n}), inputs(job, {4 * n, 8 * 1024});
  outputs(job, {n / 256});
}
