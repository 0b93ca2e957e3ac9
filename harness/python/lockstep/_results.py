"""What the commands return: views of report.json and diff.json."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lockstep._folder import OutputFolder


@dataclass(frozen=True)
class Finding:
    id: str
    title: str
    severity: str
    target: str
    message: str
    cases: int
    # From `check`: the model's own names for the nodes at fault.
    nodes: tuple[str, ...]
    # It holds the reproducer.
    folder: Path


@dataclass(frozen=True)
class Suspect:
    """A layer, by the names of its result in the two models."""

    original: str
    converted: str
    cause: str
    local_sqnr_db: float
    observations: tuple[str, ...]


class Outcome:
    """`report` is the program's JSON, `out` its output folder, and `text` what it printed."""

    def __init__(
        self, exit_status: int, text: str, report: dict[str, Any], folder: OutputFolder
    ) -> None:
        self.exit_status = exit_status
        self.text = text
        self.report = report
        self.out = folder.path
        self._folder = folder

    @property
    def passed(self) -> bool:
        """Whether all that was asked for was judged, and nothing new was found."""
        return self.exit_status == 0

    @property
    def no_verdict(self) -> list[str]:
        """Each way in which the run did not judge what it was asked to."""
        return list(self.report["no_verdict"])

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{self._verdict()}\n{self.text}".strip()

    def _verdict(self) -> str:
        return {0: "Passed", 1: "Failed", 3: "No verdict"}[self.exit_status]

    def _html(self, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        def line(tag: str, cells: Sequence[object]) -> str:
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align: left">{html.escape(str(cell))}</{tag}>'
                    for cell in cells
                )
            )

        body = "".join(line("td", row) for row in rows)
        # Without those classes, a notebook takes the text between two dollar signs for a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption><strong>{self._verdict()}</strong></caption>"
            f"<thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"
            f"<details{'' if self.exit_status == 1 and rows else ' open'}>"
            f"<summary>What Lockstep printed</summary><pre>{html.escape(self.text)}</pre>"
            "</details></div>"
        )


class Result(Outcome):
    """Of `check`, `fuzz` or `conform`."""

    @property
    def findings(self) -> list[Finding]:
        """The new findings against the targets that were named. Each fails the run."""
        return self._findings("new")

    @property
    def known(self) -> list[Finding]:
        """Those that a baseline or `against` excuses."""
        return self._findings("known")

    @property
    def cross_checked(self) -> bool:
        """Whether PyTorch was held to the same bounds, on at least one case."""
        return bool(
            self.report["summary"]["targets"].get("pytorch", {}).get("compared")
        )

    def _findings(self, status: str) -> list[Finding]:
        named = {
            target["name"]
            for target in self.report["config"]["targets"]
            if target["named"]
        }
        return [
            Finding(
                id=each["id"],
                title=each["title"],
                severity=each["severity"],
                target=each["target"],
                message=each["message"],
                cases=each["count"],
                nodes=tuple(
                    dict.fromkeys(
                        node["name"]
                        for place in each["places"]
                        for node in place["nodes"]
                    )
                ),
                folder=self.out / each["directory"],
            )
            for each in self.report["findings"]
            if each["status"] == status and named.intersection(each["targets"])
        ]

    def _repr_html_(self) -> str:
        return self._html(
            ["Id", "Severity", "Finding", "Nodes", "Cases", "Message"],
            [
                [f.id, f.severity, f.title, ", ".join(f.nodes), f.cases, f.message]
                for f in self.findings
            ],
        )


class DiffResult(Outcome):
    """Of `diff`."""

    @property
    def findings(self) -> list[Suspect]:
        """The layers to look at, the likeliest cause first."""
        return [
            Suspect(
                original=layer["original"],
                converted=layer["converted"],
                cause=layer["cause"],
                local_sqnr_db=layer["local_sqnr_db"],
                observations=tuple(layer["observations"]),
            )
            for layer in self.report["suspects"]
        ]

    def _repr_html_(self) -> str:
        return self._html(
            ["Original", "Converted", "Cause", "Own error, dB", "Observations"],
            [
                [
                    s.original,
                    s.converted,
                    s.cause,
                    f"{s.local_sqnr_db:.1f}",
                    "; ".join(s.observations),
                ]
                for s in self.findings
            ],
        )


class ConformanceError(AssertionError):
    """A model did not pass. The message names the nodes at fault, or says why there is no verdict."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result
