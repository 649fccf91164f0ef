"""Writes examples/docs/home/lease.pdf. The tenancy is invented."""

from datetime import UTC, datetime
from pathlib import Path

from fpdf import FPDF

PAGES = [
    {
        "1. The property": "This agreement is for Flat 3, a two-bedroom flat on the second floor, with one parking "
        "space. The tenancy begins on 1 September 2024 and runs for twelve months.",
        "2. Rent and deposit": "The rent is £1,150 a month, due on the first day of each month. The deposit is "
        "£1,325. It is held in a protection scheme and returned within ten days of the end of the tenancy.",
    },
    {
        "3. Ending the tenancy": "The tenant must give two months' notice in writing to end the tenancy. The "
        "landlord may show the flat to new tenants during the last four weeks, after giving a day's warning.",
        "4. Pets and alterations": "The tenant may keep one cat. The tenant must not paint the walls or change "
        "the locks without written consent.",
        "5. Repairs": "The landlord repairs the roof, the plumbing and the boiler. The tenant replaces light "
        "bulbs and tests the smoke alarms every month.",
    },
]

pdf = FPDF()
pdf.set_creation_date(datetime(2024, 8, 15, tzinfo=UTC))
for number, clauses in enumerate(PAGES):
    pdf.add_page()
    paragraphs = [("Tenancy agreement", "B", 20)] if number == 0 else []
    for heading, text in clauses.items():
        paragraphs += [(heading, "B", 14), (text, "", 11)]
    for text, style, size in paragraphs:
        pdf.set_font("Helvetica", style, size)
        pdf.multi_cell(0, size / 2, text, align="L", new_x="LMARGIN", new_y="NEXT")
        pdf.ln(4)
pdf.output(str(Path(__file__).parents[1] / "examples/docs/home/lease.pdf"))
