// The cases of further.h.
#include "on_host.h"

CASE(layer_norm, "further") {
  IN_A_ROW(layer_norm), scalars(job, 1024), inputs(job, {4 * n, 1024, 1024}), outputs(job, {4 * n});
}

CASE(rotary, "further") { IN_A_ROW(rotary), scalars(job, 64, 10000.f), inputs(job, {2 * n}), outputs(job, {2 * n}); }
CASE(softplus, "further") { IN_A_ROW(softplus), scalars(job, 4 * n), inputs(job, {4 * n}), outputs(job, {4 * n}); }
CASE(box_muller, "further") { IN_A_ROW(box_muller), scalars(job, 16), inputs<unsigned>(job, {n}), outputs(job, {n}); }
CASE(kepler_f64, "further") { IN_A_ROW(kepler_f64), scalars(job, 4), inputs<double>(job, {n}), outputs<double>(job, {n}); }

CASE(power_law_f64, "further") {
  IN_A_ROW(power_law_f64), scalars(job, 1.7), inputs<double>(job, {n}), outputs<double>(job, {n});
}

CASE(colour_space, "further") { IN_A_ROW(colour_space), inputs(job, {3 * n}), outputs(job, {3 * n}); }
CASE(odd_functions, "further") { IN_A_ROW(odd_functions), inputs(job, {n}), outputs(job, {n}); }
CASE(wide_index, "further") { IN_A_ROW(wide_index), scalars(job, 6550L, 10L), inputs(job, {4 * n}), outputs(job, {4 * n}); }
CASE(euclid, "further") { IN_A_ROW(euclid), inputs<unsigned>(job, {n, n}), outputs<unsigned>(job, {n}); }

CASE(chebyshev, "further") {
  IN_A_ROW(chebyshev), scalars(job, 40), inputs<double>(job, {40, n}), outputs<double>(job, {n});
}

CASE(gaussians, "further") { IN_A_ROW(gaussians), scalars(job, 32), inputs(job, {128, 2 * n}), outputs(job, {n}); }

CASE(direct_convolution, "further") {
  IN_A_SQUARE(direct_convolution), scalars(job, side, 3, 5), inputs(job, {75, 3 * n}), outputs(job, {n});
}

CASE(in_polygon, "further") {
  IN_A_ROW(in_polygon), scalars(job, 40), inputs(job, {80, 2 * n}), outputs<int>(job, {n});
  job.outliers = 1e-3;
}

CASE(hamming, "further") {
  IN_A_ROW(hamming), scalars(job, 64), inputs<unsigned>(job, {256, 4 * n}), outputs<int>(job, {n});
}

CASE(ellpack, "further") {
  IN_A_ROW(ellpack), scalars(job, 12, n), inputs<unsigned>(job, {12 * n}), inputs<double>(job, {12 * n, n});
  outputs<double>(job, {n});
}

CASE(trilinear, "further") { IN_A_ROW(trilinear), scalars(job, 17), inputs(job, {18 * 18 * 18, 3 * n}), outputs(job, {n}); }

CASE(back_projection, "further") {
  IN_A_SQUARE(back_projection), scalars(job, side, 32), inputs(job, {64, 32 * (2 * side + 4)}), outputs(job, {n});
}

CASE(automaton, "further") {
  IN_A_ROW(automaton), scalars(job, 32, n), inputs<uint8_t>(job, {512, 32 * n}), outputs<int>(job, {n});
}

CASE(bilateral, "further") {
  IN_A_SQUARE(bilateral), scalars(job, side, 0.2f), inputs<uint8_t>(job, {n}), outputs(job, {n});
}

CASE(min_plus, "further") {
  IN_A_SQUARE(min_plus), scalars(job, side), inputs<unsigned>(job, {n, n}), outputs<unsigned>(job, {n});
}

CASE(heat_steps, "further") {
  IN_A_SQUARE(heat_steps), scalars(job, side, 8), inputs<double>(job, {n}), outputs<double>(job, {n});
}

CASE(attention, "further") { IN_A_ROW(attention), scalars(job, 64), inputs(job, {8 * n, 512, 512}), outputs(job, {8 * n}); }
CASE(cyclic_reduction, "further") { IN_A_ROW(cyclic_reduction), inputs(job, {n, n, n}), outputs(job, {n}); }
CASE(fluid_cell, "further") { IN_A_ROW(fluid_cell), scalars(job, n, 0.8f), inputs(job, {9 * n}), outputs(job, {9 * n}); }

CASE(ray_march, "further") {
  IN_A_SQUARE(ray_march), scalars(job, side, 32), outputs(job, {n});
  job.outliers = 1e-2;
}

CASE(sobel, "further") {
  IN_A_SQUARE(sobel), scalars(job, side, side), inputs<uint8_t>(job, {n}), outputs<uint8_t>(job, {n});
}

CASE(life, "further") {
  IN_A_SQUARE(life), scalars(job, side, side), inputs<uint8_t>(job, {n}), outputs<uint8_t>(job, {n});
}

CASE(edge_stencil, "further") { IN_A_SQUARE(edge_stencil), scalars(job, side, side), inputs(job, {n}), outputs(job, {n}); }
CASE(halo_tile, "further") { IN_A_SQUARE(halo_tile), scalars(job, side, side), inputs(job, {n}), outputs(job, {n}); }

CASE(row_convolution, "further") {
  IN_A_ROW(row_convolution), scalars(job, n, 16), inputs(job, {33, n}), outputs(job, {n});
}

CASE(guarded_product, "further") {
  IN_A_SQUARE(guarded_product), scalars(job, 125, 125, 125), inputs<double>(job, {n, n}), outputs<double>(job, {n});
}

CASE(distances, "further") { IN_A_SQUARE(distances), scalars(job, side, 64), inputs(job, {side * 64}), outputs(job, {n}); }
CASE(naive_product, "further") { IN_A_SQUARE(naive_product), scalars(job, side), inputs(job, {n, n}), outputs(job, {n}); }

CASE(tree_sum, "further") {
  IN_A_ROW(tree_sum), scalars(job, 4 * n), inputs<double>(job, {4 * n, 4 * n}), outputs<double>(job, {64});
}

CASE(rank_sort, "further") { IN_A_ROW(rank_sort), inputs(job, {n}), outputs<int>(job, {n}); }
CASE(binomial, "further") { IN_A_ROW(binomial), scalars(job, 100), inputs(job, {64}), outputs(job, {64}); }

CASE(neighbour_forces, "further") {
  IN_A_ROW(neighbour_forces), scalars(job, n, 16), inputs<unsigned>(job, {16 * n}), inputs(job, {4 * n});
  outputs(job, {4 * n});
  job.outliers = 1e-3;
}

CASE(hash_probe, "further") {
  IN_A_ROW(hash_probe), scalars(job, n, 4093u), inputs<unsigned>(job, {4093, n}), outputs<int>(job, {n});
}

CASE(table_rounds, "further") {
  IN_A_ROW(table_rounds), scalars(job, n, 10), inputs<unsigned>(job, {1024, 40, 4 * n}), outputs<unsigned>(job, {4 * n});
}

CASE(skinning, "further") {
  IN_A_ROW(skinning), scalars(job, n), inputs(job, {384}), inputs<unsigned>(job, {n}), inputs(job, {4 * n, 3 * n});
  outputs(job, {3 * n});
}

CASE(spline_lookup, "further") {
  IN_A_ROW(spline_lookup), scalars(job, n, 200), inputs<double>(job, {202, n}), outputs<double>(job, {n});
}

CASE(max_pool, "further") { IN_A_ROW(max_pool), scalars(job, n, 32, 32, 5), inputs(job, {n}), outputs(job, {n}); }

CASE(coulomb_grid, "further") {
  IN_A_SQUARE(coulomb_grid), scalars(job, side, 32, 0.01f), inputs(job, {128}), outputs(job, {n});
}

CASE(perceptron, "further") { IN_A_ROW(perceptron), scalars(job, n, 32), inputs(job, {192, 4 * n}), outputs(job, {n}); }

CASE(nearest_three, "further") {
  IN_A_ROW(nearest_three), scalars(job, n, 64), inputs(job, {128, 2 * n}), outputs(job, {n});
}

CASE(edit_distance, "further") {
  IN_A_ROW(edit_distance), scalars(job, n, 16), inputs<uint8_t>(job, {16, 16 * n}), outputs<int>(job, {n});
}

CASE(collatz, "further") { IN_A_ROW(collatz), scalars(job, n), inputs<unsigned>(job, {n}), outputs<int>(job, {n}); }
CASE(split_mix, "further") { IN_A_ROW(split_mix), scalars(job, n, 32), inputs<unsigned>(job, {n}), outputs(job, {n}); }

CASE(thomas, "further") {
  IN_A_ROW(thomas), scalars(job, n, 8), inputs<double>(job, {8 * n}), outputs<double>(job, {8 * n});
}

CASE(running_mean, "further") {
  IN_A_ROW(running_mean), scalars(job, n, 16), inputs(job, {16 * n}), outputs(job, {16 * n});
}

CASE(quantise, "further") { IN_A_ROW(quantise), scalars(job, n, 0.01f), inputs(job, {4 * n}), outputs<unsigned>(job, {n}); }
