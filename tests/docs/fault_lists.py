"""Writes the tables in docs/faults from the shipped baselines. With --check, only compares them."""

import io
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
MARKER = "<!-- tests/docs/fault_lists.py writes the rest of this page. -->\n"
UNSPECIFIED = "The format does not specify this."
MOST_VALUES, LONGEST_CASE = 4, 150
SECTIONS = {
    "wrong": "Wrong results",
    "crash": "Crashes, hangs and lack of memory",
    "refusal": "Valid models that are refused",
}


def section_of(entry):
    word = entry["title"].split()[0]
    return word if word in SECTIONS else "crash"


def values(stored):
    array = np.load(io.BytesIO(bytes.fromhex(stored))).ravel()
    shown = [f"{x:.6g}" if array.dtype.kind == "f" else str(x) for x in array]
    return f"[{', '.join(shown[:MOST_VALUES])}{', ...' * (array.size > MOST_VALUES)}]"


def case_of(entry):
    """The stored graph on one line, without its names and scales."""
    lines = entry["reproducer"]["graph"]
    noise = r' "[^"]*"|, quantization=\{[^}]*\}|\{[^}]*\}| = input \d+'
    text = "; ".join(re.sub(noise, "", line) for line in lines[:-1])
    if lines[0].startswith("# "):
        text = re.sub(r": (?:int|float|string)s? = ", "=", lines[0][2:])
    return f"`{text if len(text) <= LONGEST_CASE else text[:LONGEST_CASE] + '...'}`"


def row(note, entries):
    shown = next((each for each in entries if "reproducer" in each), None)
    releases = {release for each in entries for release in each.get("releases", [])}
    cells = [note, "", "", "", ", ".join(sorted(releases, key=numbers_in)) or "?"]
    if shown:
        cells[1] = case_of(shown)
    if shown and "wrong_outputs_npy" in shown:
        cells[2] = " ".join(map(values, shown["reproducer"]["inputs_npy"]))
        cells[3] = " ".join(map(values, shown["wrong_outputs_npy"]))
    cells.append(", ".join(each["id"] for each in entries))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def numbers_in(release):
    return tuple(map(int, release.split(".")))


def tables(name):
    """The text, and the count that the README gives. Entries with one note are one fault."""
    shipped = ROOT / "harness/shipped"
    newest = re.search("==(.*)", (shipped / f"{name}.environment.yml").read_text())[1]
    faults = defaultdict(list)
    for entry in json.loads((shipped / f"{name}.baseline.json").read_text())["entries"]:
        faults[entry["note"]].append(entry)
    count = sum(
        UNSPECIFIED not in note
        and any(
            newest in each.get("releases", []) and section_of(each) != "refusal"
            for each in entries
        )
        for note, entries in faults.items()
    )
    lines = ["", f"Release {newest} has {count} [counted faults](../faults.md)."]
    for section, heading in SECTIONS.items():
        lines += ["", f"## {heading}", ""]
        lines += ["| Fault | Case | Inputs | Gives | In releases | Entries |"]
        lines += ["|---" * 6 + "|"]
        lines += [
            row(*each) for each in faults.items() if section_of(each[1][0]) == section
        ]
    return "\n".join(lines) + "\n", count


def main():
    wanted, total = {}, 0
    for page in sorted((ROOT / "docs/faults").glob("*.md")):
        text, count = tables(page.stem)
        wanted[page] = page.read_text().partition(MARKER)[0] + MARKER + text
        total += count
    readme = ROOT / "README.md"
    wanted[readme], places = re.subn(
        r"\d+(?= distinct faults)", str(total), readme.read_text()
    )
    assert places == 1
    stale = [path for path, text in wanted.items() if path.read_text() != text]
    if sys.argv[1:] == ["--check"] and stale:
        sys.exit(f"out of date: {', '.join(map(str, stale))}")
    for path in stale:
        path.write_text(wanted[path])


main()
