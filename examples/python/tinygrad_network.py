"""Trains a small network on tinygrad's HIP device, and checks each step against NumPy."""

import clang_compiler  # noqa: F401
import numpy as np
from tinygrad import Device, Tensor

assert Device.DEFAULT == "HIP", "set DEV=HIP"
RATE, STEPS = 0.05, 30
random = np.random.default_rng(0)
x = random.standard_normal((256, 8), np.float32)
y = np.sin(x[:, :1] * x[:, 1:2])
first, second = (0.3 * random.standard_normal(shape, np.float32) for shape in [(8, 32), (32, 1)])

inputs, targets = Tensor(x), Tensor(y)
weights = [Tensor(layer.copy()).realize() for layer in [first, second]]
losses = []
for _ in range(STEPS):
    loss = ((inputs @ weights[0]).tanh() @ weights[1] - targets).square().mean()
    weights = [(layer - RATE * slope).realize().detach() for layer, slope in zip(weights, loss.gradient(*weights))]
    losses.append(loss.item())

    hidden = np.tanh(x @ first)
    error = hidden @ second - y
    np.testing.assert_allclose(losses[-1], np.square(error).mean(), rtol=1e-4)
    step = RATE * 2 * error / len(x)
    first, second = first - x.T @ (step @ second.T * (1 - hidden**2)), second - hidden.T @ step

np.testing.assert_allclose(weights[0].numpy(), first, atol=1e-4)
print(f"the loss fell from {losses[0]:.3f} to {losses[-1]:.3f}, and matches NumPy")
