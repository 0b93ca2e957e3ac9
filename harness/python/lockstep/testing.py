"""The conformance suite as tests for pytest: one for each operator and dtype."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pytest

from lockstep import _program
from lockstep._commands import CampaignOptions, run_command
from lockstep._results import ConformanceError, Result
from lockstep._targets import Target, name_of

if TYPE_CHECKING:
    from typing import Unpack

__all__ = ["conformance_tests"]


@dataclass
class Subject:
    """A target, and how to run it."""

    target: Target
    options: Mapping[str, Any]

    def run(self, command: str, **flags: object) -> Result:
        # pytest-xdist runs tests side by side. The suite never changes, and Lockstep's own tests
        # cross-check it, so no test need spend seconds on importing torch.
        defaults = {"jobs": 1, "cross_check": False, "target": self.target}
        return run_command(command, Result, {**defaults, **self.options, **flags})

    @cached_property
    def support(self) -> dict[str, list[str]]:
        """The dtypes of each operator that it runs, as a short campaign finds them."""
        with tempfile.TemporaryDirectory() as out:
            result = self.run("fuzz", cases=20, nodes=1, out=out)
        if not result.report["summary"]["compared"]:
            return {}
        return dict(result.report["config"]["support"])


@dataclass
class Pair:
    subject: Subject
    op: str
    dtype: str

    def test(self, out: Path) -> None:
        __tracebackhide__ = True
        result = self.subject.run("conform", pair=f"{self.op}:{self.dtype}", out=out)
        if result.passed:
            return
        if result.exit_status == 3 and self._is_unsupported(result):
            pytest.skip("the target does not run this operator on this dtype")
        raise ConformanceError(result)

    def _is_unsupported(self, result: Result) -> bool:
        # A target that runs nothing at all is broken, and must not pass as skipped tests.
        if not self.subject.support:
            return False
        if not result.report["complete"]:
            return self.dtype not in self.subject.support.get(self.op, [])
        # Its support is only an upper limit: its format, for one, may hold none of the cases.
        summary = result.report["summary"]
        return bool(summary["unsupported"] == summary["cases"])


def parameters(
    targets: Sequence[Target], xfail: Mapping[str, str], options: Mapping[str, Any]
) -> list[Any]:
    pairs = [
        line.split(":") for line in _program.run(["conform", "--list"]).stdout.split()
    ]
    ids = [f"{op}-{dtype}" for op, dtype in pairs]
    for pattern in xfail:
        if not any(fnmatchcase(each, pattern) for each in ids):
            raise ValueError(
                f"xfail has {pattern!r}, which matches no test, such as {ids[0]!r}"
            )
    return [
        pytest.param(
            Pair(subject, op, dtype),
            id=f"{os.path.basename(name_of(subject.target))}-{name}"
            if len(targets) > 1
            else name,
            marks=[
                pytest.mark.xfail(reason=reason, raises=ConformanceError)
                for pattern, reason in xfail.items()
                if fnmatchcase(name, pattern)
            ],
        )
        for subject in [Subject(target, options) for target in targets]
        for (op, dtype), name in zip(pairs, ids, strict=True)
    ]


def conformance_tests(
    *targets: Target,
    xfail: Mapping[str, str] | None = None,
    **options: Unpack[CampaignOptions],
) -> Callable[..., None]:
    """Returns a parametrised test function. Give it a name that starts with `test_`.

    Its ids are like `add-f32`. `xfail` maps patterns of those, such as `erf-*`, to reasons.
    """
    if not targets:
        raise TypeError("conformance_tests needs a target")
    if refused := {"out", "update_baseline"} & options.keys():
        raise TypeError(
            f"each test is a run of its own, so they cannot share {min(refused)}"
        )

    @pytest.mark.parametrize("pair", parameters(targets, xfail or {}, options))
    def test_conformance(pair: Pair, tmp_path: Path) -> None:
        __tracebackhide__ = True
        pair.test(tmp_path)

    return cast("Callable[..., None]", test_conformance)
