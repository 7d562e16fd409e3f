"""Render report.qmd to every format in a scratch folder, and check that its tables are there."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

# Each format, the file that holds its text, and what marks a table there.
FORMATS = {
    "html": ("report.html", "<table"),
    "revealjs": ("report.html", "<table"),
    "docx": ("report.docx", "<w:tbl>"),
    "pptx": ("report.pptx", "<a:tbl>"),
    "typst": ("report.typ", "#table("),
}

folder = Path(sys.argv[1]) / "reports"
folder.mkdir()
shutil.copy(Path(__file__).with_name("report.qmd"), folder)
for name, (file, table) in FORMATS.items():
    subprocess.run(
        ["quarto", "render", "report.qmd", "--to", name, "--quiet"], cwd=folder, check=True
    )
    if zipfile.is_zipfile(folder / file):
        with zipfile.ZipFile(folder / file) as archive:
            text = "".join(
                archive.read(part).decode(errors="ignore") for part in archive.namelist()
            )
    else:
        text = (folder / file).read_text("utf-8")
    if text.count(table) < 2 or not all(word in text for word in ("Fold3", "rmse", "Results of")):
        sys.exit(f"The {name} report lacks a table.")
print(f"Results print as tables in {', '.join(FORMATS)}.")
