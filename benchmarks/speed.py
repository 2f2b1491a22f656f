"""Runs each side-by-side speed benchmark in turn. Let nothing else run meanwhile."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    ["generations.py"],
    ["training.py"],
    ["gearbox.py"],
    ["read_csv.py"],
    ["service_sizes.py", "overhead"],
]

for script, *arguments in SCRIPTS:
    print(f"## {script}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
