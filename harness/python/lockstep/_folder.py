"""The output folder, which also keeps what the program is given in files."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import weakref
from pathlib import Path


class OutputFolder:
    """Without a path it is temporary, and goes with the last reference to it unless it is kept."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = Path(
            tempfile.mkdtemp(prefix="lockstep-") if path is None else path
        ).absolute()
        self._removal = None
        if path is None:
            self._removal = weakref.finalize(
                self, shutil.rmtree, self.path, ignore_errors=True
            )

    def keep(self) -> None:
        if self._removal:
            self._removal.detach()

    def save(self, name: str, contents: bytes) -> Path:
        """The path follows from the contents, so no run changes a file of an earlier report."""
        path = self.path / "given" / hashlib.sha256(contents).hexdigest()[:12] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        return path
