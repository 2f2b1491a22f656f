"""Runs each side-by-side speed benchmark in turn. Let nothing else run meanwhile.

    python benchmarks/speed.py [--avx2] [SCRIPT [ARGUMENT ...]]

With --avx2 every library is held to those instructions.
"""

import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    ["generations.py", "all"],
    ["training.py"],
    ["gearbox.py"],
    ["read_csv.py"],
    ["service_sizes.py", "overhead"],
]
AVX2 = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}

chosen = [argument for argument in sys.argv[1:] if argument != "--avx2"]
for script, *arguments in [chosen] if chosen else SCRIPTS:
    print(f"## {script}\n", flush=True)
    environment = os.environ | (AVX2 if "--avx2" in sys.argv else {})
    subprocess.run(
        [sys.executable, Path(__file__).with_name(script), *arguments], check=True, env=environment
    )
