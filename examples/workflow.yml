# Builds a CMake project for three GPUs and runs its tests on each. Copy it to .github/workflows/.
name: GPU tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    # Debian 12 with Rust: the action builds rosehip once, and takes the HIP compiler from Debian.
    container: rust:1.95-bookworm
    strategy:
      fail-fast: false
      matrix:
        arch: [gfx90a, gfx942, gfx1100]
    steps:
      - uses: actions/checkout@v4
      # In another repository, name rosehip's instead: OWNER/rosehip@COMMIT.
      - uses: ./
        with:
          arch: ${{ matrix.arch }}
      - name: Install CMake
        run: apt-get update && apt-get install -y cmake make
      - name: Build
        run: |
          rosehip run -- cmake -S examples/cmake -B build --toolchain "$(rosehip hipcc --cmake-toolchain)"
          cmake --build build
      - name: Test
        run: rosehip run --timeout 30m -- ctest --test-dir build --output-on-failure
