"""How soon a folder of Markdown can be searched, and how that grows with its size: indexing.py FOLDER

The folder is compared with every tenth of its files. Nothing is embedded.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import RAG, measure


def main(folder):
    files = sorted(Path(folder).rglob("*.md"), key=lambda path: path.stat().st_size)
    with tempfile.TemporaryDirectory() as scratch:
        for name, chosen in (("tenth", files[5::10]), ("all", files)):
            (docs := Path(scratch, name, "docs")).mkdir(parents=True)
            for number, path in enumerate(chosen):
                shutil.copy2(path, docs / f"{number}.md")
            first, again = (measure(RAG, "index", "docs", "--no-embed", cwd=docs.parent) for _ in range(2))
            size = sum(path.stat().st_size for path in chosen) / 1e6
            print(
                f"{len(chosen):,} files, {size:.1f} MB: {first.seconds:.1f} s in {first.megabytes:.0f} MB; "
                f"with nothing changed, {again.seconds:.2f} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
