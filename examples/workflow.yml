# Builds a CMake project for three GPUs and runs its tests on each. Copy it to .github/workflows/.
name: GPU tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        arch: [gfx90a, gfx942, gfx1100]
    steps:
      - uses: actions/checkout@v4
      # In another repository, name rosehip's instead: OWNER/rosehip@TAG.
      - uses: ./
        with:
          arch: ${{ matrix.arch }}
      - name: Build
        run: |
          rosehip run -- cmake -S examples/cmake -B build -DCMAKE_BUILD_TYPE=Release
          rosehip run -- cmake --build build
      - name: Test
        run: rosehip run --require-launch --timeout 30m -- ctest --test-dir build --output-on-failure
