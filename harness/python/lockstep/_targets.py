"""Makes a target of a Python function."""

from __future__ import annotations

import json
import os
import pickle
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypeAlias

from lockstep._folder import OutputFolder

Run: TypeAlias = Callable[[bytes, list[Any]], Sequence[Any]]
Load: TypeAlias = Callable[[bytes], Callable[[list[Any]], Sequence[Any]]]


class Unsupported(Exception):
    """A target's function raises this for a model that its runtime does not claim to run."""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """A target that is a Python function. It takes one of `run` and `load`.

    `run(model, inputs)` returns the outputs. `load(model)` returns a function from inputs to
    outputs, which is called for each run. The model is the bytes of a file in `format`, and
    inputs and outputs are lists of NumPy arrays.

    `name` is by default the function's; findings' ids are made from it. `settings` holds further
    keys of a target file, such as `ops` or `contract`.
    """

    run: Run | None = None
    load: Load | None = None
    format: str = "onnx"
    name: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.run is None) == (self.load is None):
            raise TypeError("an Adapter takes exactly one of run and load")


Target: TypeAlias = str | os.PathLike[str] | Run | Adapter


def target_words(targets: Target | Sequence[Target], folder: OutputFolder) -> list[str]:
    """The values of --target."""
    if isinstance(targets, (str, os.PathLike)):
        return [os.fspath(targets)]
    if isinstance(targets, Sequence):
        return [word for target in targets for word in target_words(target, folder)]
    if not isinstance(targets, Adapter) and not callable(targets):
        raise TypeError(
            f"a target is a name, a path, a function or an Adapter, not {type(targets).__name__}"
        )
    return [str(_target_file(_adapter_of(targets), folder))]


def name_of(target: Target) -> str:
    if isinstance(target, (str, os.PathLike)):
        return os.fspath(target)
    adapter = _adapter_of(target)
    function = adapter.run or adapter.load
    return adapter.name or str(getattr(function, "__name__", type(function).__name__))


def _adapter_of(target: Run | Adapter) -> Adapter:
    return target if isinstance(target, Adapter) else Adapter(run=target)


def _target_file(adapter: Adapter, folder: OutputFolder) -> Path:
    name = name_of(adapter)
    # The function runs in a process of its own, so that it may crash or hang.
    surroundings = pickle.dumps((os.getcwd(), sys.path))
    function = folder.save("function.pickle", surroundings + _pickled(adapter))
    script = Path(__file__).with_name("_serve.py")
    document = {
        "schema_version": 1,
        "name": name,
        "adapter": {
            "command": [sys.executable, str(script), str(function)],
            "format": adapter.format,
        },
        **adapter.settings,
    }
    stem = re.sub(r"[^\w-]", "", name, flags=re.ASCII)[:64] or "target"
    return folder.save(f"{stem}.json", json.dumps(document, indent=2).encode())


def _pickled(adapter: Adapter) -> bytes:
    import cloudpickle

    # A function is pickled as its name, unless another process could not import that. So it is
    # with the test files of pytest's import mode `importlib`.
    function = adapter.run or adapter.load
    module = sys.modules.get(getattr(function, "__module__", ""))
    if module and not _is_importable(
        module.__name__, getattr(module, "__file__", None)
    ):
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps((adapter.run, adapter.load)))
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise TypeError(
            f"the target {name_of(adapter)!r} cannot be sent to a process of its own ({error}); "
            "create such objects inside the function"
        ) from error
    finally:
        if module and module.__name__ in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.unregister_pickle_by_value(module)


def _is_importable(name: str, file: str | None) -> bool:
    """Whether `import name` finds that file on sys.path. A module with no file is built in."""
    spec = None
    for part in name.split("."):
        spec = PathFinder.find_spec(
            part, list(spec.submodule_search_locations or []) if spec else None
        )
        if spec is None:
            return file is None
    return spec is not None and spec.origin == file
