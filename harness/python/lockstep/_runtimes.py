"""Finds the shipped targets' runtimes among the packages of this Python."""

from __future__ import annotations

import re
import shlex
import sys
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

# The wheel depends on these, so they are no part of any one runtime.
COMMON_PACKAGES = ("numpy", "ml_dtypes")
# As `requires-python` in pyproject.toml.
OLDEST_PYTHON = (3, 10)


@dataclass(frozen=True)
class Runtime:
    """A shipped runtime, as its NAME.environment.yml describes it."""

    name: str
    # From PyPI. The first is the runtime itself.
    packages: list[str]
    # Such as "python3.7", if it is made only for a Python that is too old for this package.
    old_python: str | None
    # Only LibTorch can write those files.
    takes_pt2: bool


def shipped_runtimes(shipped: Path) -> list[Runtime]:
    return [_runtime_in(file) for file in sorted(shipped.glob("*.environment.yml"))]


def describe(shipped: Path, environments: Path, cross_check: bool) -> dict[str, object]:
    """What the program needs to know. harness/targets/python_environment.h explains the keys."""
    installed, missing, other_release = {}, {}, {}
    for runtime in shipped_runtimes(shipped):
        name, packages = runtime.name, runtime.packages
        absent = [package for package in packages if not _folder_of(package)]
        if runtime.takes_pt2:
            missing[name] = "it takes .pt2 files, which only the source build can write"
        elif not absent:
            installed[name] = {
                "python": sys.executable,
                "site_packages": str(_folder_of(packages[0])),
                "release": _release_of(packages[0]),
            }
        elif not (environments / name).exists():
            command = (
                _new_environment(environments / name, runtime, "")
                if runtime.old_python
                else _pip_install(sys.executable, absent)
            )
            missing[name] = f"it is not installed; `{command}` installs it"
        other_release[name] = _new_environment(
            environments / "@<release>" / name, runtime, "==<release>"
        )
        for folder in environments.glob(f"@*/{name}"):
            for site_packages in folder.glob("lib/python3*/site-packages"):
                installed[name + folder.parent.name] = {
                    "python": str(folder / "bin/python"),
                    "site_packages": str(site_packages),
                    "release": folder.parent.name[1:],
                }
    return {
        "python": sys.executable,
        "without_torch": _without_torch() if cross_check else "it was switched off",
        "runtimes": installed,
        "missing": missing,
        "other_release": other_release,
    }


def _runtime_in(file: Path) -> Runtime:
    text = file.read_text()
    [minor] = re.findall(r"- python=3\.(\d+)", text)
    packages = re.findall(r"^ *- ([\w-]+)==", text, re.MULTILINE)
    name = file.name.removesuffix(".environment.yml")
    # It may have comments, which the module json refuses.
    target = file.with_name(f"{name}.target.json").read_text()
    return Runtime(
        name=name,
        takes_pt2='"format": "pt2"' in target,
        packages=[package for package in packages if package not in COMMON_PACKAGES],
        old_python=f"python3.{minor}" if (3, int(minor)) < OLDEST_PYTHON else None,
    )


def _without_torch() -> str:
    if _folder_of("torch"):
        return ""
    return f"torch is not installed; `{_pip_install(sys.executable, ['torch'])}` installs it"


def _folder_of(package: str) -> Path | None:
    """It goes by the module, since builds such as onnxruntime-gpu have other names on PyPI."""
    spec = util.find_spec(package.replace("-", "_"))
    # Any folder of that name on the path looks like a package that has no __init__.py.
    if (
        not spec
        or not spec.submodule_search_locations
        or not (spec.origin or _release_of(package))
    ):
        return None
    return Path(next(iter(spec.submodule_search_locations))).parent


def _release_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _pip_install(python: str, packages: list[str]) -> str:
    return shlex.join([python, "-m", "pip", "install", *packages])


def _new_environment(folder: Path, runtime: Runtime, pin: str) -> str:
    first, *others = runtime.packages
    create = shlex.join(
        [runtime.old_python or sys.executable, "-m", "venv", str(folder)]
    )
    wanted = [first + pin, *others, *COMMON_PACKAGES]
    return f"{create} && {_pip_install(str(folder / 'bin/python'), wanted)}"
