"""The share of words in which the PDF reader differs from poppler's pdftotext, page by page.

    python benchmarks/pdf_words.py FOLDER… [--pages 10] [--show]

Order is ignored, and so are signs and case. A word differs if poppler's page does not hold it. It is run together if
it is several neighbouring words of poppler's and no word of its own there. Poppler is a second opinion, not the truth:
it keeps running headers and struck text, and it writes km^2 as km2.
"""

import argparse
import io
import re
import subprocess
import time
import unicodedata
from collections import Counter
from pathlib import Path

import pypdfium2 as pdfium

from rag_cli.errors import UnreadableError
from rag_cli.formats.pdf import reader as pdf
from rag_cli.formats.source import Source


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())


def sample(path: Path, pages: int) -> bytes:
    """Evenly spaced pages of a long file, as a file of their own."""
    whole = pdfium.PdfDocument(path)
    if len(whole) <= pages:
        return path.read_bytes()
    part, data = pdfium.PdfDocument.new(), io.BytesIO()
    part.import_pages(whole, [len(whole) * (2 * n + 1) // (2 * pages) for n in range(pages)])
    part.save(data)
    return data.getvalue()


def compare(data: bytes) -> tuple[Counter[str], list[str]]:
    """The counts, and the words that differ."""
    poppler = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True).stdout.decode()
    started = time.process_time()
    blocks = pdf.read(Source(data, "a.pdf", ocr=False)).blocks
    counts, differing = Counter(milliseconds=round(1000 * (time.process_time() - started))), []
    for number, page in enumerate(poppler.split("\f")[:-1], 1):
        theirs = words(page)
        ours = [word for block in blocks if block.page == number and not block.part for word in words(block.text)]
        joined = {"".join(theirs[n : n + length]) for length in range(2, 9) for n in range(len(theirs))}
        known = set(theirs)
        extra = [word for word in ours if word not in known]
        counts.update(pages=1, words=len(ours), differ=len(extra), together=sum(word in joined for word in extra))
        counts.update(theirs=len(theirs), missing=(Counter(theirs) - Counter(ours)).total())
        differing += extra
    return counts, differing


def line(name: str, counts: Counter[str]) -> str:
    differ, together = (counts[key] / max(counts["words"], 1) for key in ("differ", "together"))
    return (
        f"{name[:40]:40} {counts['pages']:4} pages {counts['words']:7} words  differ {differ:6.2%}  "
        f"run together {together:6.2%}  poppler's not read {counts['missing'] / max(counts['theirs'], 1):6.2%}  "
        f"{counts['milliseconds'] / max(counts['pages'], 1):4.0f} ms of CPU a page"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pages", type=int, default=10, help="the most pages to take from a file")
    parser.add_argument("--show", action="store_true", help="print some of the words that differ")
    options = parser.parse_args()
    for folder in options.folders:
        total: Counter[str] = Counter()
        for path in sorted(folder.glob("*.pdf")):
            try:
                counts, differing = compare(sample(path, options.pages))
            except (UnreadableError, pdfium.PdfiumError):
                continue  # A scan or a locked file has no text to compare.
            total += counts
            print(line(path.name, counts), *(["\n   ", *differing[:25]] if options.show and differing else []))
        print(line(f"All of {folder.parent.name}/{folder.name}", total), end="\n\n")


if __name__ == "__main__":
    main()
