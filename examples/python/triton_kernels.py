"""Four Triton kernels, checked against NumPy."""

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
        sums = tl.dot(left, right, sums, input_precision="ieee")
    tl.store(out + rows * size + columns, sums)


@triton.jit
def attention(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    """Causal flash attention: the softmax is rescaled as each block of keys comes in."""
    inner, columns = tl.arange(0, BLOCK), tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + inner
    queries = tl.load(q + rows[:, None] * WIDTH + columns)
    peak, total = tl.full((BLOCK,), -float("inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    sums = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        at = (start + inner)[:, None] * WIDTH + columns
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) * WIDTH**-0.5
        scores = tl.where(rows[:, None] >= (start + inner)[None, :], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + at), sums * decay[:, None])
        peak, total = new_peak, total * decay + tl.sum(weights, 1)
    tl.store(out + rows[:, None] * WIDTH + columns, sums / total[:, None])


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

q, k, v = random.standard_normal((3, 128, 32)).astype(np.float16)
out = DeviceArray(np.zeros((128, 32), np.float32))
attention[(4,)](DeviceArray(q), DeviceArray(k), DeviceArray(v), out, WIDTH=32, BLOCK=32)
weights = np.tril(np.exp(q.astype(np.float64) @ k.T / 32**0.5))
np.testing.assert_allclose(out.numpy(), weights @ v / weights.sum(axis=1, keepdims=True), atol=2e-3)
print("attention matches NumPy")
