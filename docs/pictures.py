"""Runs the pages that draw their own pictures, and puts those in docs/images."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).resolve().parent
with TemporaryDirectory() as folder, chdir(folder):
    for page in ("tutorial.md", "one_r.md", "screening.md"):
        text = (DOCS / page).read_text("utf-8")
        exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    for picture in Path().glob("*.png"):
        shutil.copy(picture, DOCS / "images")
