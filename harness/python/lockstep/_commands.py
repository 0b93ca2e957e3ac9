"""Each function runs the command of its name. An option is the flag of that name."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from lockstep import _program
from lockstep._folder import OutputFolder
from lockstep._models import Inputs, Model, input_words, model_file
from lockstep._results import ConformanceError, DiffResult, Outcome, Result
from lockstep._targets import Target, target_words

if TYPE_CHECKING:
    from typing import Unpack

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)


class RunOptions(TypedDict, total=False):
    timeout: float | str | None
    memory: int | None
    out: str | os.PathLike[str] | None


class ModelOptions(TypedDict, total=False):
    target: Target | Sequence[Target] | None
    shape: str | Sequence[str] | None
    signature: str | None


class CampaignOptions(RunOptions, total=False):
    against: Target | None
    baseline: str | os.PathLike[str] | None
    update_baseline: bool
    no_shipped_baseline: bool
    jobs: int | None
    # False saves the time that importing torch takes.
    cross_check: bool


class CheckOptions(CampaignOptions, ModelOptions, total=False):
    feed: str | Sequence[str] | None


class ConformOptions(CampaignOptions, total=False):
    ops: str | Sequence[str] | None
    dtypes: str | Sequence[str] | None
    time: float | str | None
    shard: str | None
    resume: bool


class FuzzOptions(ConformOptions, total=False):
    seed: int | None
    cases: int | None
    nodes: int | None
    native: str | Sequence[str] | None
    from_: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


class DiffOptions(RunOptions, ModelOptions, total=False):
    min_sqnr: float | None


def check(
    model: Model, inputs: Inputs = None, **options: Unpack[CheckOptions]
) -> Result:
    """Judges a model on a target. Without inputs, it takes the file's examples or random ones."""
    return run_command("check", Result, options, [model], inputs)


def assert_conforms(
    model: Model, inputs: Inputs = None, **options: Unpack[CheckOptions]
) -> Result:
    """As `check`, but raises ConformanceError unless the model passed."""
    __tracebackhide__ = True
    result = check(model, inputs, **options)
    if not result.passed:
        raise ConformanceError(result)
    return result


def diff(
    original: Model,
    converted: Model,
    inputs: Inputs = None,
    **options: Unpack[DiffOptions],
) -> DiffResult:
    """Compares a model with its conversion, and names the layer that broke."""
    return run_command("diff", DiffResult, options, [original, converted], inputs)


def fuzz(
    target: Target | Sequence[Target] | None = None, **options: Unpack[FuzzOptions]
) -> Result:
    """Runs a campaign of random graphs."""
    return run_command("fuzz", Result, {**options, "target": target})


def conform(
    target: Target | Sequence[Target] | None = None, **options: Unpack[ConformOptions]
) -> Result:
    """Runs the conformance suite: each operator, dtype, attribute and edge value."""
    return run_command("conform", Result, {**options, "target": target})


def run_command(
    command: str,
    kind: type[AnyOutcome],
    options: Mapping[str, Any],
    models: Sequence[Model] = (),
    inputs: Inputs = None,
) -> AnyOutcome:
    flags = dict(options)
    cross_check = flags.pop("cross_check", True)
    folder = OutputFolder(flags.get("out"))
    flags |= {"out": folder.path, "input": input_words(inputs, folder)}
    for key in ("target", "against"):
        if flags.get(key) is not None:
            flags[key] = target_words(flags[key], folder)
    paths = [str(model_file(model, inputs, folder)) for model in models]
    words = [word for key, value in flags.items() for word in _flag_words(key, value)]

    done = _program.run([command, *paths, *words], cross_check)
    # The program prints this last, so without it any report in the folder is an earlier run's.
    if not done.stdout.rstrip("\n").rpartition("\n")[2].startswith("Report: "):
        raise _program.error_of(done)
    report = Path(folder.path, "diff.json" if command == "diff" else "report.json")
    result = kind(done.returncode, done.stdout, json.loads(report.read_bytes()), folder)
    if not result.passed:
        folder.keep()
    return result


def _flag_words(key: str, value: object) -> list[str]:
    flag = "--" + key.removesuffix("_").replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    values = (
        list(value)
        if isinstance(value, Iterable) and not isinstance(value, str)
        else [value]
    )
    # To leave the flag out would mean its default.
    if not values or "" in values:
        raise _program.Error(f"{key} is empty")
    return [f"{flag}={each}" for each in values]
