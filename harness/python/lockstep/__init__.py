"""Tells whether a neural-network runtime or converter computes what it should.

docs/python.md is the manual. NumPy and PyTorch are imported only where they are needed, since the
command line and pytest's start-up import this package too.
"""

from lockstep._commands import assert_conforms, check, conform, diff, fuzz
from lockstep._program import Error
from lockstep._results import ConformanceError, DiffResult, Finding, Result, Suspect
from lockstep._targets import Adapter, Unsupported

__all__ = [
    "Adapter",
    "ConformanceError",
    "DiffResult",
    "Error",
    "Finding",
    "Result",
    "Suspect",
    "Unsupported",
    "assert_conforms",
    "check",
    "conform",
    "diff",
    "fuzz",
]
