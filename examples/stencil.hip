// Heat spreads over a plate that wraps around. Each MPI rank has a band of rows on its GPU, and passes device pointers
// straight to MPI to swap edge rows with its neighbours. Rank 0 compares the result with the host's.
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <cstdio>
#include <utility>
#include <vector>

constexpr int WIDTH = 2048, ROWS_PER_RANK = 16, STEPS = 20;

void check(hipError_t error) {
  if (error == hipSuccess) return;
  std::fprintf(stderr, "%s\n", hipGetErrorString(error));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

__host__ __device__ float first_heat(int row, int column) { return (row * 7 + column * 13) % 101; }

__host__ __device__ float next_heat(const float* above, const float* row, const float* below, int column) {
  return (above[column] + below[column] + row[(column + WIDTH - 1) % WIDTH] + row[(column + 1) % WIDTH]) / 4;
}

// A band has a halo row above and below its own. Each block of the grid's y takes one row.
__global__ void start(float* band, int first_row) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  band[(blockIdx.y + 1) * WIDTH + column] = first_heat(first_row + blockIdx.y, column);
}

__global__ void step(const float* band, float* next) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = (blockIdx.y + 1) * WIDTH;
  next[row + column] = next_heat(band + row - WIDTH, band + row, band + row + WIDTH, column);
}

void exchange_halos(float* band, int rank, int ranks) {
  const int up = (rank + ranks - 1) % ranks, down = (rank + 1) % ranks;
  const auto shift = [&](int row, int to, int halo, int from) {
    MPI_Sendrecv(band + row * WIDTH, WIDTH, MPI_FLOAT, to, 0, band + halo * WIDTH, WIDTH, MPI_FLOAT, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  shift(1, up, ROWS_PER_RANK + 1, down);
  shift(ROWS_PER_RANK, down, 0, up);
}

std::vector<float> plate_by_host(int rows) {
  std::vector<float> plate(rows * WIDTH), next(plate.size());
  const auto row = [&](int number) { return &plate[(number + rows) % rows * WIDTH]; };
  for (int i = 0; i < rows * WIDTH; i++) plate[i] = first_heat(i / WIDTH, i % WIDTH);
  for (int time = 0; time < STEPS; time++, plate.swap(next))
    for (int i = 0; i < rows * WIDTH; i++)
      next[i] = next_heat(row(i / WIDTH - 1), row(i / WIDTH), row(i / WIDTH + 1), i % WIDTH);
  return plate;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  float *band, *next;
  for (float** buffer : {&band, &next}) check(hipMalloc(buffer, (ROWS_PER_RANK + 2) * WIDTH * sizeof(float)));
  const dim3 grid(WIDTH / 256, ROWS_PER_RANK);
  start<<<grid, 256>>>(band, rank * ROWS_PER_RANK);
  for (int time = 0; time < STEPS; time++, std::swap(band, next)) {
    check(hipDeviceSynchronize());
    exchange_halos(band, rank, ranks);
    step<<<grid, 256>>>(band, next);
  }
  check(hipDeviceSynchronize());

  constexpr int OWN = ROWS_PER_RANK * WIDTH;
  std::vector<float> plate(rank == 0 ? ranks * OWN : 0);
  MPI_Gather(band + WIDTH, OWN, MPI_FLOAT, plate.data(), OWN, MPI_FLOAT, 0, MPI_COMM_WORLD);
  const bool is_right = rank != 0 || plate == plate_by_host(ranks * ROWS_PER_RANK);
  if (rank == 0) std::printf("%d ranks %s the host\n", ranks, is_right ? "agree with" : "differ from");
  for (float* buffer : {band, next}) check(hipFree(buffer));
  MPI_Finalize();
  return !is_right;
}
