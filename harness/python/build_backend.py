"""Builds the wheel: scikit-build-core in the environment of `./run`, and then auditwheel."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lockstep._runtimes import shipped_runtimes
from scikit_build_core import build
from scikit_build_core.build import build_sdist
from wheel_licenses import copy_with_licenses

__all__ = [
    "build_sdist",
    "build_wheel",
    "dynamic_metadata",
    "prepare_metadata_for_build_wheel",
]


def dynamic_metadata(
    settings: Mapping[str, Any], project: Mapping[str, Any]
) -> dict[str, Any]:
    """The extras pin no release, since people test the one that they have."""
    [version] = re.findall(
        r"project\(Lockstep VERSION (\S+)", Path("CMakeLists.txt").read_text()
    )
    runtimes = shipped_runtimes(Path("harness/shipped"))
    extras = {
        each.name: each.packages
        for each in runtimes
        if not (each.old_python or each.takes_pt2)
    }
    return {
        "version": version,
        "optional-dependencies": {
            **extras,
            "torch": ["torch"],
            "pytest": ["pytest>=7"],
        },
    }


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, Any] | None = None
) -> str:
    _enter_environment()
    return str(
        build.prepare_metadata_for_build_wheel(metadata_directory, config_settings)
    )


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    _enter_environment()
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(
            folder, build.build_wheel(folder, config_settings, metadata_directory)
        )
        repaired = Path(folder, "repaired")
        # The start-up code of conda-forge's C library is marked x86-64-v2, which no tag can express.
        repair = [
            "repair",
            "--disable-isa-ext-check",
            "--wheel-dir",
            str(repaired),
            str(plain),
        ]
        subprocess.run([sys.executable, "-m", "auditwheel", *repair], check=True)
        [wheel] = repaired.iterdir()
        copy = Path(wheel_directory, wheel.name).absolute()
        copy_with_licenses(wheel, copy, Path(os.environ["CONDA_PREFIX"]))
        return wheel.name


def _enter_environment() -> None:
    # pip hides the installed packages through PYTHONPATH, and conda needs its own.
    outside = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    printed = subprocess.check_output(
        ["bash", "run", "env", "env", "--null"], env=outside
    )
    for setting in os.fsdecode(printed).split("\0")[:-1]:
        key, _, value = setting.partition("=")
        os.environ[key] = value
    # Ninja would start two more compilers than there are cores.
    os.environ.setdefault(
        "CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0)))
    )
