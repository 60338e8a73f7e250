"""Opens the libraries that are named, as a package does when it is imported, and prints what the last one finds."""

import ctypes
import sys
from pathlib import Path

libraries = [ctypes.CDLL(path) for path in sys.argv[1:]]
torch = libraries[-1]
if torch.gpus():
    # What one library allocates, each of the others must know.
    memory, size = ctypes.c_void_p(), ctypes.c_size_t(64)
    assert torch.hipMalloc(ctypes.byref(memory), size) == 0
    assert all(library.hipMemset(memory, 0, size) == 0 for library in libraries if hasattr(library, "hipMemset"))
maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
cores = sum(fields[1] == "r-xp" and fields[-1].endswith("librosehip_core.so") for fields in maps)
print(f"{torch.gpus()} GPUs, {torch.managed()} managed, HIP {torch.major()}, {cores} core")
