"""python scripts/take_readme_picture.py: docs/explain.png, from the model-written sample chat.

It needs the `dev` extra, and Chromium on PATH.
"""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent


def main() -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        file = Path(scratch, "page.html")
        command = ["turnpath", "explain", "data/sample/chat.json", "--out", str(file)]
        subprocess.run(command, cwd=ROOT, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 563}, device_scale_factor=2)
        page.goto(file.as_uri())
        page.screenshot(path=ROOT / "docs/explain.png")


if __name__ == "__main__":
    main()
