"""The test file that --lockstep-target adds to a session."""

from pathlib import Path

import pytest

from lockstep.testing import Pair, parameters


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.option
    xfail = dict.fromkeys(option.lockstep_xfail, "--lockstep-xfail")
    options = {"baseline": option.lockstep_baseline}
    metafunc.parametrize("pair", parameters(option.lockstep_target, xfail, options))


def test_conformance(pair: Pair, tmp_path: Path) -> None:
    __tracebackhide__ = True
    pair.test(tmp_path)
