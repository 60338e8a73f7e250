"""Lets Triton launch kernels on NumPy's data through HIP, with no PyTorch.

Importing this module makes it Triton's driver. The compiler and the launcher stay Triton's own.
"""

import ctypes
import weakref
from typing import Any

import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

hip = ctypes.CDLL("libamdhip64.so")
hip.hipGetErrorName.restype = ctypes.c_char_p
COPY_IN_EITHER_DIRECTION = 4


def check(error: int) -> None:
    if error:
        raise RuntimeError(hip.hipGetErrorName(error).decode())


class DeviceArray:
    """A copy of an array in device memory, which kernels take as a pointer."""

    def __init__(self, array: NDArray[Any]) -> None:
        array = np.ascontiguousarray(array)
        self.shape, self.dtype, self.size = array.shape, array.dtype, ctypes.c_size_t(array.nbytes)
        self.pointer = ctypes.c_void_p()
        check(hip.hipMalloc(ctypes.byref(self.pointer), self.size))
        weakref.finalize(self, hip.hipFree, self.pointer)
        check(hip.hipMemcpy(self.pointer, array.ctypes, self.size, COPY_IN_EITHER_DIRECTION))

    def data_ptr(self) -> int:
        return self.pointer.value or 0

    def numpy(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        check(hip.hipMemcpy(array.ctypes, self.pointer, self.size, COPY_IN_EITHER_DIRECTION))
        return array


class Driver(HIPDriver):
    """Triton's, less what it would ask PyTorch."""

    def __init__(self) -> None:
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        device = ctypes.c_int()
        check(hip.hipGetDevice(ctypes.byref(device)))
        return device.value

    def get_current_stream(self, device: int) -> int:
        return 0


triton.runtime.driver.set_active(Driver())
