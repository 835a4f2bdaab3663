"""Runs the tutorial, which draws its pictures, and puts them in docs/images."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).resolve().parent
blocks = re.findall(r"```python\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL)
with TemporaryDirectory() as folder, chdir(folder):
    exec("".join(blocks), {})
    for picture in Path().glob("*.png"):
        shutil.copy(picture, DOCS / "images")
