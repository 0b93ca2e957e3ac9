from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

from lockstep_adapter import MARKER, decode, describe, encode


def load(
    path: str, threads: int, adapter: dict[str, Any], **options: bool
) -> Callable[[Any], Any]:
    """Starts the adapter, and speaks its protocol."""
    here = str(Path(path).parent)
    search_path = os.pathsep.join([here, *filter(None, [os.getenv("PYTHONPATH")])])
    process = subprocess.Popen(
        adapter["command"],
        cwd=Path(here, adapter["folder"]),
        env={**os.environ, "PYTHONPATH": search_path, "PYTHONDONTWRITEBYTECODE": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    requests, replies = process.stdin, process.stdout
    assert requests and replies

    def next_header() -> Any:
        for line in replies:
            if MARKER in line:
                return json.loads(line.partition(MARKER)[2])
        return {"crashed": f"the adapter ended with status {process.wait()}"}

    greeting = next_header()
    if "protocol" not in greeting:
        raise ImportError(greeting["crashed"])
    unsent = [Path(path).read_bytes()]

    def run(inputs: list[Any]) -> list[Any]:
        keeps = greeting.get("keeps_models", False)
        header = {"inputs": list(map(describe, inputs)), "disabled_passes": []}
        request = {**header, **options, "threads": threads, "keep": keeps}
        if unsent:
            request["model"] = len(unsent[0])
        line = MARKER + json.dumps(request).encode() + b"\n"
        requests.write(b"".join([line, *unsent, *map(encode, inputs)]))
        requests.flush()
        if keeps:
            unsent.clear()
        reply = next_header()
        if "outputs" not in reply or "overwritten_input" in reply:
            raise RuntimeError(reply)
        return [decode(each, replies.read(each["bytes"])) for each in reply["outputs"]]

    return run
