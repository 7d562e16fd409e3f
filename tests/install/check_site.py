"""Fail if a warning, a progress bar or a memory address leaked into a rendered page."""

import re
import sys
from pathlib import Path

LEAKS = re.compile(r"cell-output-stderr|cell-output-error| at 0x[0-9a-f]+|fit/s|\?@")

pages = sorted(Path(sys.argv[1]).rglob("*.html"))
leaks = [f"{page}: {leak[0]}" for page in pages if (leak := LEAKS.search(page.read_text("utf-8")))]
print("\n".join(leaks) or f"{len(pages)} pages are clean")
sys.exit(bool(leaks) or not pages)
