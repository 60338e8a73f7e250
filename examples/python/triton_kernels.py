"""Three Triton kernels, checked against NumPy."""

import numpy as np
import triton
import triton.language as tl
from hip_driver import DeviceArray


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, count: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, width: int, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), column < width)


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, out: tl.tensor, size: int, BLOCK: tl.constexpr) -> None:
    inner = tl.arange(0, BLOCK)
    rows, columns = (tl.program_id(0) * BLOCK + inner)[:, None], (tl.program_id(1) * BLOCK + inner)[None, :]
    sums = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, size, BLOCK):
        left, right = tl.load(a + rows * size + k + inner[None, :]), tl.load(b + (k + inner[:, None]) * size + columns)
        sums = tl.dot(left, right, sums)
    tl.store(out + rows * size + columns, sums)


random = np.random.default_rng(0)
x, y = random.standard_normal((2, 37, 781), np.float32)
out = DeviceArray(np.zeros_like(x))

add[(triton.cdiv(x.size, 1024),)](DeviceArray(x), DeviceArray(y), out, x.size, BLOCK=1024)
np.testing.assert_array_equal(out.numpy(), x + y)
print("add matches NumPy")

softmax[(len(x),)](DeviceArray(x), out, x.shape[1], BLOCK=1024)
np.testing.assert_allclose(out.numpy(), np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)
print("softmax matches NumPy")

for dtype in [np.float32, np.float16]:
    a, b = random.standard_normal((2, 128, 128)).astype(dtype)
    out = DeviceArray(np.zeros((128, 128), np.float32))
    matmul[(4, 4)](DeviceArray(a), DeviceArray(b), out, 128, BLOCK=32)
    np.testing.assert_allclose(out.numpy(), a.astype(np.float64) @ b.astype(np.float64), atol=1e-3)
    print(f"matmul of {a.dtype} matches NumPy")
