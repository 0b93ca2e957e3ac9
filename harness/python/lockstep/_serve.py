"""The adapter around a Python function. The argument is a file that _targets.py wrote."""

import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import lockstep_adapter

Result = TypeVar("Result")

with open(sys.argv[1], "rb") as file:
    folder, sys.path[:] = pickle.load(file)
    os.chdir(folder)
    run, load = pickle.load(file)

# It is on the caller's path.
from lockstep import Unsupported


def call(function: Callable[..., Result], *arguments: object) -> Result:
    try:
        return function(*arguments)
    except Unsupported as error:
        raise lockstep_adapter.Unsupported(error) from error


def outputs_of(function: Callable[..., Any], *arguments: object) -> Sequence[Any]:
    outputs = call(function, *arguments)
    # One array would be taken for a list of its rows.
    return [outputs] if hasattr(outputs, "dtype") else list(outputs)


def load_model(request: lockstep_adapter.Request) -> lockstep_adapter.Loaded:
    loaded = call(load, request.model)
    return lambda inputs: outputs_of(loaded, inputs)


if load:
    lockstep_adapter.serve(load=load_model)
else:
    lockstep_adapter.serve(
        lambda request: outputs_of(run, request.model, request.inputs)
    )
