"""Adds the conformance suite to a pytest session that has --lockstep-target, and to no other."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lockstep")
    group.addoption(
        "--lockstep-target",
        action="append",
        default=[],
        metavar="TARGET",
        help="Add a conformance test of this target for each operator and dtype",
    )
    group.addoption(
        "--lockstep-baseline", metavar="FILE", help="Findings that fail no test"
    )
    group.addoption(
        "--lockstep-xfail",
        action="append",
        default=[],
        metavar="PATTERN",
        help="Tests that are expected to fail, such as 'erf-*'",
    )


def pytest_configure(config: pytest.Config) -> None:
    suite = str(Path(__file__).with_name("_suite.py"))
    # A worker of pytest-xdist may have it already.
    if config.option.lockstep_target and suite not in config.args:
        config.args.append(suite)
