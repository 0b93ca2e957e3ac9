"""Saves pictures of the example reports: screenshots.py WRITE_EXAMPLES FOLDER."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from browser import Browser


def main(write_examples, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as reports, closing(Browser()) as browser:
        subprocess.run([write_examples, reports], check=True)
        for page in sorted(Path(reports).glob("*/report.html")):
            for scheme in ["light", "dark"]:
                browser.open(page.as_uri(), scheme)
                Path(folder, f"{page.parent.name}-{scheme}.png").write_bytes(
                    browser.screenshot()
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
