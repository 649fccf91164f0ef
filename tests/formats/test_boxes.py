"""Ticked and empty boxes, in each text format that can have them."""

import pytest

from tests.formats.building import reading_of, records, seen

TASKS = "- [x] Book the dentist\n- [ ] Renew the passport"
INPUTS = "<ul><li><input type=checkbox checked> Book the dentist<li><input type=checkbox>Renew the passport</ul>"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", TASKS),
        ("a.md", "- <input type=checkbox checked>Book the dentist\n- <input type=checkbox> Renew the passport"),
        ("a.txt", TASKS),
        ("a.rst", TASKS),
        ("a.org", "- [X] Book the dentist\n  - [-] Renew the passport"),
        ("a.html", INPUTS),
        ("a.html", "<li role=checkbox aria-checked=true>Book the dentist<li role=checkbox>Renew the passport"),
        ("a.tex", r"\begin{itemize}\item[$\boxtimes$] Book the dentist \item[$\square$] Renew the passport"),
    ],
)
def test_a_task_says_whether_it_is_done(name: str, text: str) -> None:
    assert seen(name, text) == ["- Done: Book the dentist", "- Not done: Renew the passport"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "[x] Vegan\n[ ] Parking"),
        ("a.txt", "☒ Vegan\n☐Parking"),
        ("a.html", "<input type=checkbox><p><input type=radio checked>Vegan<p><label><input type=radio>Parking"),
    ],
)
def test_a_box_outside_a_list_says_whether_it_is_ticked(name: str, text: str) -> None:
    assert seen(name, text) == ["Ticked: Vegan", "Not ticked: Parking"]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("1. [ ] Pay", "1. Not done: Pay"),
        ("> - [ ] Pay", "Not ticked: Pay"),
        ("- [x](a.md) marks it", "- x marks it"),
        ("[ ] Yes [x] No", "Not ticked: Yes; Ticked: No"),
        ("Renewed: [ ]", "Renewed: not ticked"),
        ("**Renewed?** ☒", "Renewed? ticked"),
        ("I agree to the terms [ ]", "I agree to the terms: not ticked"),
        ("Yes [ ] No [x]", "Yes: not ticked; No: ticked"),
        ("Smoker ☐ Yes ☒ No", "Smoker Not ticked: Yes; Ticked: No"),
        ("- Paid by: [x] card [ ] cash", "- Paid by: Ticked: card; Not ticked: cash"),
        ("Take a[x]", "Take a[x]"),
        ("Press [X]", "Press [X]"),
        ("x = [ ]", "x = [ ]"),
        ("X = [ ]", "X = [ ]"),
        ("tags: [ ]", "tags: [ ]"),
        ("Default: `[ ]`", "Default: [ ]"),
        ("Write [ ] for none.", "Write [ ] for none."),
        ("```\n- [ ] Pay\n```", "- [ ] Pay"),
    ],
)
def test_boxes_are_put_in_words_and_code_is_not(text: str, read: str) -> None:
    assert seen("a.md", text) == [read]


def test_a_box_that_serves_as_a_button_is_none() -> None:
    assert seen("a.html", "<input type=checkbox role=button><label>Languages</label>") == ["Languages"]


def test_a_box_in_a_cell_is_put_in_words() -> None:
    table = "<table><tr><th>Task<th>Paid<tr><td>Rent<td><input type=checkbox></table>"
    for name, text in {"a.html": table, "a.md": "|Task|Paid|\n|-|-|\n|Rent|[ ]|", "a.csv": "Task,Paid\nRent,☐"}.items():
        assert records(reading_of(name, text).blocks) == [{"Task": "Rent", "Paid": "not ticked"}]
