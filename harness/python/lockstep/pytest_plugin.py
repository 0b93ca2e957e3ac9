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


# First, so that -k and other plugins see these tests.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(
    session: pytest.Session, items: list[pytest.Item]
) -> None:
    # As an argument, the file would be dropped if it lay in a virtual environment within a folder
    # that is an argument too.
    if session.config.option.lockstep_target:
        suite = Path(__file__).with_name("_suite.py")
        module = pytest.Module.from_parent(session, path=suite, nodeid="lockstep")
        items.extend(session.genitems(module))
