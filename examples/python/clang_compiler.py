"""Lets tinygrad compile its HIP kernels with scripts/hipcc, on a machine without AMD's comgr library.

Importing this module is enough. It does nothing if COMGR_PATH names that library.
"""

import os
import subprocess
from pathlib import Path

from tinygrad.device import Compiler
from tinygrad.helpers import PARALLEL
from tinygrad.runtime.support import compiler_amd

HIPCC = Path(__file__).parents[2] / "scripts/hipcc"


class ClangCompiler(Compiler):
    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_clang_{arch}")

    def compile(self, src: str) -> bytes:
        options = ["--genco", f"--offload-arch={self.arch}", "-mcumode", "-nogpuinc", "-w", "-xhip", "-", "-o", "-"]
        return subprocess.run([HIPCC, *options], input=src.encode(), stdout=subprocess.PIPE, check=True).stdout


if "COMGR_PATH" not in os.environ:
    compiler_amd.HIPCompiler = ClangCompiler
    # tinygrad's worker processes would start without this module.
    PARALLEL.value = 0
