"""What the exact rules veto, and what they let through, beside a checker that believes everything."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rag_cli.blocks import Block, Chunk, Table
from rag_cli.models.interfaces import Entailment
from rag_cli.records import Passage
from rag_cli.search.evidence import units_of
from rag_cli.verify.check import LONGEST_CLAIM, RULES_ONLY, check
from tests.fakes import FakeReader, FakeReranker

PROSE = (
    "The bridge over the Tamar opened on 4 March 1961 and has 3 lanes. It cost £1.5 million and took 26 months. "
    "Lorries are not allowed on Sundays. Cyclists may cross at any hour."
)
TABLE = Table(("Item", "2018", "2017"), "In thousands")
ROWS = [
    Block(" | ".join(cells), "row", cells=cells, table=TABLE)
    for cells in [("Rent", "302,578", "250,000"), ("Fuel", "1,200", "1,500"), ("Net result", "(4,310)", "900")]
]


def ruling(claim, source, question=""):
    """`restated` is the claim as the checker was given it."""
    blocks, given = [Block(source)] if isinstance(source, str) else source, [None]
    checker = SimpleNamespace(knows=bool, entailment=lambda _, claim: given.append(claim) or Entailment(1.0, 0.0))
    units = units_of(Passage(Path("a.md"), Chunk(tuple(blocks))), "", set())
    found = check(
        claim, units, SimpleNamespace(checker=lambda: checker, reader=FakeReader, reranker=FakeReranker), question
    )
    passes, note = found.verdict == "supported" or found.note == RULES_ONLY, found.note or ""
    return SimpleNamespace(
        fault=None if passes else note,
        contradicted=found.verdict == "contradicted",
        evidence=found.sources,
        working=note.removeprefix("Recomputed: ") if note.startswith("Recomputed: ") else None,
        restated=given[-1],
    )


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        (PROSE, "The bridge opened on March 4, 1961."),
        (PROSE, "The bridge opened on 1961-03-04."),
        (PROSE, "It has three lanes."),
        (PROSE, "The cost was £1,500,000."),
        (PROSE, "It cost 1.5 million pounds."),
        (PROSE, "The Tamar bridge opened in 1961 and cost £1.5 million."),
        (PROSE, "26 months"),
        (PROSE, "2. It is one of the bridges over the Tamar."),
        ("The EU took in Denmark and Ireland in 1973.", "The EU took in Ireland and Denmark in 1973."),
        ("Miller was named MVP, recording five tackles.", "Miller made 5 tackles."),
        (
            "The studio took it to Nine, which debuted Tidelands in April 1959.",
            "Tidelands debuted on Nine in April 1959.",
        ),
        ("The Rovers defeated the Wanderers by 24 points.", "The Wanderers were defeated by the Rovers by 24 points."),
        ("We ship to the United Kingdom only.", "We ship to the UK only."),
        ("We ship to the U.K. only.", "We ship to the United Kingdom only."),
        ("The vase came from Egypt.", "The vase is Egyptian."),
        ("The vase is Italian.", "The vase came from Italy."),
        ("Class meets TuTh 2:30-3:45pm.", "Class meets on Tuesdays and Thursdays from 2:30 PM to 15:45."),
        ("Class meets MWF at noon.", "Class meets on Wednesday at 12 p.m."),
        ("The exam is on 3/27.", "The exam is on March 27th."),
        ("The fair runs 3–5 March.", "The fair opens on March 3."),
        ("Bake for 10-15 minutes.", "Bake for 10 minutes to 15 minutes."),
        ("The camp has 4,200 tents.", "The camp has more than 4,000 tents."),
        ("Essays may have at most 500 words.", "Essays must not be more than 500 words."),
        ("You need at least 60% to pass.", "Students who score below 60% fail."),
        ("The fee is $50 for students and $80 for staff.", "For staff the fee is $80."),
        ("Sales were $5m and $7m in 2019 and 2020 respectively.", "Sales were $7 million in 2020."),
        ("Half of the staff work from home.", "50% of the staff work from home."),
        ("Take CS 568 first, or call (413) 555-0142.", "Take CS568 first, or call 413-555-0142."),
        ("Staff get 25 days of paid leave per year.", "You get twenty-five days off a year."),
        ("Take one tablet twice a day.", "Take one tablet two times daily."),
        ("The office is open 9-5.", "The office is open from 9 am to 5 pm."),
        ("He lives in the United States.", "He lives in the USA."),
        ("The deadline is 2024-03-05.", "The deadline is in March."),
        ("The July high is 69 degrees.", "The July high is 69°F."),
        ("It costs 50 cents.", "It costs $0.50."),
        ("The talk lasts 1 hour 30 minutes.", "The talk lasts 90 minutes."),
        ("List v3.24.0 is out.", "Version 3.24.0 of the list is out."),
        ("Take CS568 first.", "Take CS 568 first."),
        (
            "Die Miete beträgt 1.150,50 Euro und ist am 4. März 2024 fällig.",
            "Die Miete von 1150.50 € ist am 04.03.2024 fällig.",
        ),
        ("Die Frist für die Kündigung ist vierzehn Tage.", "Die Frist für die Kündigung ist 2 Wochen."),
        ("该桥于1961年3月4日开通，耗资150万元。", "该桥耗资1,500,000元，于1961年开通。"),
    ],
)
def test_a_fair_restatement_passes(source, claim):
    assert ruling(claim, source).fault is None


@pytest.mark.parametrize(
    ("source", "claim", "says"),
    [
        (PROSE, "The bridge opened on 4 March 1962.", "4 March 1961, not 4 March 1962"),
        (PROSE, "The bridge opened on 4 April 1961.", "4 March 1961, not 4 April 1961"),
        (PROSE, "The bridge opened in 1962.", "4 March 1961, not 1962"),
        (PROSE, "The bridge has 4 lanes.", "3, not 4"),
        (PROSE, "It has four lanes.", "3, not four"),
        (PROSE, "It cost £1.5 billion.", "£1.5 million, not £1.5 billion"),
        (PROSE, "It cost $1.5 million.", "£1.5 million, not $1.5 million"),
        ("The dose is 500 mg.", "The dose is 500 g.", "500 mg, not 500 g"),
        ("The link carries 100 Mb.", "The link carries 100 MB.", "100 Mb, not 100 MB"),
        ("Costs fell to $2.8 million.", "Costs fell by $2.8 million.", "to $2.8 million, not by $2.8 million"),
        ("The dose is 0.5 mg.", "The dose is 1 mg.", "0.5 mg, not 1 mg"),
        ("Give two months of notice.", "Give two weeks of notice.", "two months, not two weeks"),
        ("Reply within a month.", "Reply within a week.", "a month, not a week"),
        ("Notice is six weeks.", "Notice is one month.", "six weeks, not one month"),
        ("Rent is £1,150 a month.", "Rent is £1,150 a week.", "£1,150 a month, not £1,150 a week"),
        ("Rent is £1,150 a month.", "Rent is £13,900 a year.", "£1,150 a month, not £13,900 a year"),
        ("The limit is 2000 mg.", "The limit is 2000 g.", "2000 mg, not 2000 g"),
        ("You must be 18 or older.", "You must be 18 or younger.", "at least 18, not at most 18"),
        ("The deadline is in March.", "The deadline is in May.", "March, not May"),
        ("Doors open at 9 am.", "Doors open at 9 pm.", "9 am, not 9 pm"),
        ("Write at least 500 words.", "Write at most 500 words.", "at least 500, not at most 500"),
        ("Give at least 30 days.", "Give more than 25 days.", "30 days, not 25 days"),
        ("Die Frist für die Kündigung ist zwei Monate.", "Die Frist ist zwei Wochen.", "zwei Monate, not zwei Wochen"),
        ("Die Dosis für ein Kind ist 1,5 mg.", "Die Dosis für ein Kind ist 15 mg.", "1,5 mg, not 15 mg"),
        ("该桥耗资150万元。", "该桥耗资150亿元。", "150万元, not 150亿元"),
        ("通知期为两个月。", "通知期为两周。", "两个月, not 两周"),
    ],
)
def test_a_changed_figure_is_contradicted(source, claim, says):
    found = ruling(claim, source)
    assert (found.fault, found.contradicted, len(found.evidence)) == (f"the source says {says}.", True, 1)


@pytest.mark.parametrize(
    ("claim", "lacks"),
    [
        ("A storm shut it for 9 days.", "9 days"),
        ("Write to help@example.com.", "help@example.com"),
        ("Edit config.yaml.", "config.yaml"),
        ("See ticket INC-204.", "INC-204"),
        ("Run `rag index --Force`.", "`rag index --Force`"),
        ("It needs version 2.3.2.", "2.3.2"),
    ],
)
def test_what_the_source_lacks_is_vetoed_but_not_contradicted(claim, lacks):
    found = ruling(claim, "For INC-2041 write to help@example.org, or run rag index --force in version 2.3.1.")
    assert (found.fault.endswith(f" {lacks}."), found.contradicted) == (True, False)


def test_the_question_lends_its_names_and_its_case_but_not_its_guess():
    assert ruling("Cyclists may cross to Saltash.", PROSE, "Can I cycle to Saltash?").fault is None
    assert ruling("Work 3 days late is taken.", "Work up to 5 days late is taken.", "Is 3 days late OK?").fault is None
    assert ruling("The bridge has 5 lanes.", PROSE, "Does the bridge have 5 lanes?").contradicted


def test_a_figure_may_stand_elsewhere_in_the_passage():
    found = ruling("The bridge opened in 1961 and took 26 months.", PROSE)
    assert (found.fault, sorted(unit.text[:7] for unit in found.evidence)) == (None, ["It cost", "The bri"])


@pytest.mark.parametrize(
    ("claim", "passes"),
    [
        ("Rent was $303 million.", True),
        ("Rent was $0.3 billion.", True),
        ("Rent was about $300 million.", True),
        ("Rent was $302,578,000.", True),
        ("Rent was 302,578.", True),
        ("Rent in 2017 was 250,000.", True),
        ("Rent was $302,578 million.", False),
        ("Rent was $302 million.", False),
        ("Rent was $303 thousand.", False),
        ("Rent was -302,578.", False),
        ("Rent was 1,200.", False),
        ("Rent in 2018 was 250,000.", False),
        ("The net result was -$4.3 million.", True),
        ("The net result was a loss of $4.3 million.", True),
        ("The net result was a profit of $4.3 million.", False),
    ],
)
def test_scale_rounding_columns_and_accounting_negatives(claim, passes):
    assert (ruling(claim, ROWS).fault is None) == passes


@pytest.mark.parametrize(
    ("claim", "working"),
    [
        ("Rent rose by 52,578.", "302,578 − 250,000 = 52,578 (in thousands)"),
        ("Rent rose by $52.6 million.", "302,578 − 250,000 = 52,578 (in thousands)"),
        ("Rent grew by 21%.", "(302,578 − 250,000) ÷ 250,000 = 21.03%"),
        ("Fuel fell by 20%.", "(1,200 − 1,500) ÷ 1,500 = -20%"),
        ("Rent and fuel together were 303,778.", "302,578 + 1,200 = 303,778 (in thousands)"),
        ("The ratio of rent to fuel was 252.1.", "302,578 ÷ 1,200 = 252.15"),
        ("Rent rose by 52,000.", None),
        ("Fuel rose by 25%.", None),
        ("Fuel grew by 21%.", None),
        ("Rent fell by 52,578.", None),
        ("Rent averaged 276,289.", None),
    ],
)
def test_a_derived_figure_is_recomputed_or_vetoed(claim, working):
    found = ruling(claim, ROWS)
    assert (found.working, found.fault is None) == (working, working is not None)


@pytest.mark.parametrize(
    ("source", "claim", "working"),
    [
        ("Rent is £1,150 a month.", "Rent is £13,800 a year.", "£1,150 a month × 12 = £13,800 a year"),
        ("The dose is 500 mg.", "The dose is 0.5 g.", "500 mg = 0.5 g"),
        ("Notice is 14 days.", "Notice is two weeks.", "14 days = two weeks"),
        ("It takes half an hour.", "It takes 30 minutes.", "half an hour = 30 minutes"),
        ("It lasts 90 minutes.", "It lasts an hour and a half.", "90 minutes = an hour and a half"),
        ("The fee is 5% of £1,000.", "The fee is £50.", "5% of £1,000 = £50"),
        ("Add 568 ml of milk.", "Add a pint of milk.", "568 ml ≈ a pint"),
        ("It is 30 km away.", "It is 19 miles away.", "30 km ≈ 19 miles"),
        ("Bake at 350°F.", "Bake at 177 degrees Celsius.", "350°F ≈ 177 degrees Celsius"),
    ],
)
def test_a_conversion_shows_its_working_and_is_put_back_in_the_source_words(source, claim, working):
    found = ruling(claim, source)
    assert (found.fault, found.working, found.restated) == (None, working, source)


def test_a_rate_may_be_multiplied_by_the_writers_own_case():
    source = "Rooms cost $150 per night, for up to 7 nights."
    assert ruling("Rooms cost $450 for 3 nights.", source).working == "3 nights × $150 per night = $450"
    assert ruling("Rooms cost $500 for 3 nights.", source).fault


def test_a_year_picks_its_column_whatever_else_the_header_says():
    table = Table(("", "2019 audited", "2018 as restated"))
    row = Block("Rent | 900 | 700", "row", cells=("Rent", "900", "700"), table=table)
    assert ruling("Rent in 2018 was 900.", [row]).fault == "the source says 700, not 900."


def test_a_change_is_restated_by_its_two_ends():
    assert ruling("Rent grew by 21%.", ROWS).restated == "Rent grew from 250,000 to 302,578."


@pytest.mark.parametrize(
    ("line", "passes"), [("rm  -r build", True), ("rm -rf build", False), ("rm -r buil", False), ("make", True)]
)
def test_a_command_is_right_to_the_letter(line, passes):
    found = ruling(f"```sh\n{line}\n```", [Block("rm -r build\nmake", "code")])
    assert (found.fault is None, bool(found.evidence)) == (passes, passes)


@pytest.mark.parametrize(
    ("source", "whole", "part"),
    [
        ("rm -rf /var/lib/shop/tmp", "Run `rm -rf /var/lib/shop/tmp`.", "Run `rm -rf /var/lib/shop`."),
        ("DELETE FROM a\nWHERE paid = 0;", "```\nDELETE FROM a WHERE paid = 0\n```", "```\nDELETE FROM a\n```"),
        ("$ cp -r a \\\n  b", "```\ncp -r a b\n```", "Run `cp -r a`."),
    ],
)
def test_a_command_is_supported_only_whole(source, whole, part):
    assert [ruling(claim, [Block(source, "code")]).fault is None for claim in (whole, part)] == [True, False]


def test_a_limit_licenses_no_subtraction():
    assert ruling("Take no more than 6 doses.", "Take no more than 4 doses of 12 or 18 drops.").contradicted


def test_a_sentence_past_the_limit_is_refused():
    assert "too long to check" in ruling("1 " * LONGEST_CLAIM, PROSE).fault


def test_figures_that_stand_as_in_the_source_load_no_slow_library():
    claim = "Opened on 4 March 1961, the bridge with 3 lanes took 26 months and £1.5 million."
    script = f"""import sys; from tests.test_rules import *
assert ruling({claim!r}, PROSE).fault is None
print(*{{"pint", "dateparser"}} & set(sys.modules), end="")"""
    path = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n"
    assert subprocess.run([sys.executable, "-c", path + script], capture_output=True, check=True).stdout == b""


def test_a_numbered_name_and_a_writers_own_numbering_are_no_figures():
    table = Table(("Exam 1", "15%"), "")
    rows = [Block("Exam 1 | 15%", "header", table=table), Block("Quiz | 5%", "row", cells=("Quiz", "5%"), table=table)]
    assert ruling("The parts are 1) Exam 1 and 2) a quiz, which is worth 5%.", rows).fault is None
    assert ruling("The parts are Exam 4 and a quiz.", rows).fault
