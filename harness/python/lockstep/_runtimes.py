"""Finds the shipped targets' runtimes among the packages of this Python."""

from __future__ import annotations

import re
import shlex
import sys
from importlib import metadata, util
from pathlib import Path

# The wheel depends on these, so they are no part of any one runtime.
COMMON_PACKAGES = ("numpy", "ml_dtypes")


def packages_by_target(shipped: Path) -> dict[str, list[str]]:
    """What each NAME.environment.yml takes from PyPI. The first is the runtime itself."""
    return {
        file.name.removesuffix(".environment.yml"): [
            package
            for package in re.findall(r"^ *- ([\w-]+)==", file.read_text(), re.MULTILINE)
            if package not in COMMON_PACKAGES
        ]
        for file in sorted(shipped.glob("*.environment.yml"))
    }


def describe(shipped: Path, environments: Path, cross_check: bool) -> dict[str, object]:
    """What the program needs to know. harness/targets/python_environment.h explains the keys."""
    runtimes, missing, other_release = {}, {}, {}
    for name, packages in packages_by_target(shipped).items():
        absent = [package for package in packages if not _folder_of(package)]
        if not absent:
            runtimes[name] = {
                "python": sys.executable,
                "site_packages": str(_folder_of(packages[0])),
                "release": _release_of(packages[0]),
            }
        elif not (environments / name).exists():
            missing[name] = _pip_install(sys.executable, absent)
        other_release[name] = _new_environment(environments / "@<release>" / name, packages)
        for folder in environments.glob(f"@*/{name}"):
            for site_packages in folder.glob("lib/python3*/site-packages"):
                runtimes[name + folder.parent.name] = {
                    "python": str(folder / "bin/python"),
                    "site_packages": str(site_packages),
                    "release": folder.parent.name[1:],
                }
    return {
        "python": sys.executable,
        "without_torch": _without_torch() if cross_check else "it was switched off",
        "runtimes": runtimes,
        "missing": missing,
        "other_release": other_release,
    }


def _without_torch() -> str:
    if _folder_of("torch"):
        return ""
    return f"torch is not installed; `{_pip_install(sys.executable, ['torch'])}` installs it"


def _folder_of(package: str) -> Path | None:
    """It goes by the module, since builds such as onnxruntime-gpu have other names on PyPI."""
    spec = util.find_spec(package.replace("-", "_"))
    # Any folder of that name on the path looks like a package that has no __init__.py.
    if not spec or not spec.submodule_search_locations or not (spec.origin or _release_of(package)):
        return None
    return Path(next(iter(spec.submodule_search_locations))).parent


def _release_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _pip_install(python: str, packages: list[str]) -> str:
    return shlex.join([python, "-m", "pip", "install", *packages])


def _new_environment(folder: Path, packages: list[str]) -> str:
    wanted = [f"{packages[0]}==<release>", *packages[1:], *COMMON_PACKAGES]
    create = shlex.join([sys.executable, "-m", "venv", str(folder)])
    return f"{create} && {_pip_install(str(folder / 'bin/python'), wanted)}"
