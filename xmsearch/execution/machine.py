"""What this process may use of its machine."""

import os
import shutil
import subprocess
from functools import cache


def usable_cores() -> int:
    """The cores that CPU affinity, as SLURM sets it, and a container's quota leave to this process."""
    import joblib

    return joblib.cpu_count()


def gpus() -> int:
    """The NVIDIA GPUs that this process may use."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return _installed_gpus()
    return len([device for device in visible.split(",") if device.strip() not in ("", "-1", "NoDevFiles")])


@cache
def _installed_gpus() -> int:
    if not (program := shutil.which("nvidia-smi")):
        return 0
    listing = subprocess.run([program, "--list-gpus"], capture_output=True, text=True, check=False).stdout
    return sum(line.startswith("GPU ") for line in listing.splitlines())
