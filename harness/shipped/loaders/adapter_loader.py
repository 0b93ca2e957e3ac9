from __future__ import annotations

import json
import os
import subprocess
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

from lockstep_adapter import MARKER, decode, describe, encode


class Adapter:
    """Speaks an adapter's protocol."""

    def __init__(self, here: Path, folder: str, command: tuple[str, ...]) -> None:
        search_path = os.pathsep.join(
            [str(here), *filter(None, [os.getenv("PYTHONPATH")])]
        )
        self.process = subprocess.Popen(
            command,
            cwd=here / folder,
            env={
                **os.environ,
                "PYTHONPATH": search_path,
                "PYTHONDONTWRITEBYTECODE": "1",
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        greeting = self.next_header()
        if "protocol" not in greeting:
            raise ImportError(greeting["crashed"])
        self.keeps_models = greeting.get("keeps_models", False)

    def next_header(self) -> Any:
        for line in self.replies:
            if MARKER in line:
                return json.loads(line.partition(MARKER)[2])
        return {"crashed": f"the adapter ended with status {self.process.wait()}"}

    def ask(self, request: dict[str, Any], blobs: list[bytes]) -> list[Any]:
        line = MARKER + json.dumps(request).encode() + b"\n"
        self.requests.write(b"".join([line, *blobs]))
        self.requests.flush()
        reply = self.next_header()
        if "outputs" not in reply or "overwritten_input" in reply:
            raise RuntimeError(reply)
        return [
            decode(each, self.replies.read(each["bytes"])) for each in reply["outputs"]
        ]


# One process serves every load, so each model is freed by the next. A broken heap shows then.
started = lru_cache(maxsize=None)(Adapter)


def load(
    path: str, threads: int, adapter: dict[str, Any], **options: bool
) -> Callable[[Any], Any]:
    peer = started(Path(path).parent, adapter["folder"], tuple(adapter["command"]))
    unsent = [Path(path).read_bytes()]

    def run(inputs: list[Any]) -> list[Any]:
        header = {"inputs": list(map(describe, inputs)), "disabled_passes": []}
        request = {**header, **options, "threads": threads, "keep": peer.keeps_models}
        if unsent:
            request["model"] = len(unsent[0])
        blobs = [*unsent, *map(encode, inputs)]
        if peer.keeps_models:
            unsent.clear()
        return peer.ask(request, blobs)

    return run
