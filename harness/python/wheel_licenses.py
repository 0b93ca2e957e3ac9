"""Puts the licences of the libraries that the wheel redistributes into it."""

import json
import re
import shutil
from pathlib import Path

from auditwheel.wheeltools import InWheel

# Their headers hold code, so they are in the program and have no file of their own.
COMPILED_IN = {"cli11", "eigen", "flatbuffers", "indicators", "nlohmann_json"}


def copy_with_licenses(wheel: Path, copy: Path, environment: Path) -> None:
    with InWheel(wheel, copy) as unpacked:
        # auditwheel adds a hash to the name of each library that it brings in.
        bundled = {
            re.sub(r"-[0-9a-f]{8}\.", ".", library.name)
            for library in unpacked.glob("*.libs/*")
        }
        [metadata] = unpacked.glob("*.dist-info")
        for record in environment.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            files = {Path(file).name for file in package["files"]}
            if package["name"] not in COMPILED_IN and files.isdisjoint(bundled):
                continue
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if not texts.is_dir():
                raise FileNotFoundError(
                    f"conda's cache no longer has {texts}; delete {environment}, and build again"
                )
            shutil.copytree(texts, metadata / "licenses" / package["name"])
