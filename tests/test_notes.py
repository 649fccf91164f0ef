"""A vault of notes: dates that are counted from today, properties, links and tasks."""

import subprocess
import sys
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import rag_cli
from rag_cli.documents.references import references_in
from rag_cli.search.scope import days_of
from rag_cli.settings import Filters
from rag_cli.text.periods import local_today, period_written
from tests.conftest import write
from tests.formats.building import reading_of

THURSDAY = date(2026, 3, 12)


def book(author, rating, more=""):
    return f'---\nauthor: "[[{author}]]"\nrating: {rating}\ntags:\n  - book\n---\n{more}\n'


def daily(text):
    return f"---\nupdated: 2026-03-12\ntags: [daily]\n---\n## Log\n{text}\n\n## Tasks\n- [ ] \n"


VAULT = {
    "Books/Dune.md": book("Frank Herbert", 5, "A desert planet."),
    "Books/Emma.md": book("Jane Austen", 2, "Nothing like [[Dune#Ecology|the desert]]. It is a comedy."),
    "Books/Old/Solaris.md": book("Stanisław Lem", 3, "An ocean. See [the other](../Dune.md) and [[Solaris]]."),
    "Ubik.md": book("Philip Dick", 5),
    "Books/Wanted.md": "## After [[dune]]\n\n| A | B |\n|---|---|\n| [[Books/Emma\\|E]] | 2 |\n\n![[Kim]] `[[Ubik]]`",
    "Films/Alien.md": "---\nrating: 5\naliases: [Nostromo]\n---\nA ship.",
    "Daily/2026-03-11.md": daily("- Had ramen for lunch\n- Watched [[Nostromo]]\n- [ ] Renew the passport"),
    "Daily/2026-03-05.md": daily("- Had pizza for lunch. Yesterday I swam.\n- [ ] Post the photos #errand"),
    "Daily/2026-03-02.md": daily("- Paid the plumber"),
    "Daily/2026-02-20.md": daily("- Started pottery"),
    "Daily/2025-02-03.md": daily("- Moved house"),
    "Kitchen.md": (
        "# Kitchen\n\n- [x] Measure\n- [-] Move the sink\n- [/] Order tiles 📅 2026-03-13\n- Electrics\n"
        "    - [ ] Count the sockets\n\n```\n- [ ] Example\n```\n\n- [ ] Yes [x] No\n"
    ),
}


@pytest.fixture
def thursday(monkeypatch):
    for module in (
        "documents.references",
        "documents.dated",
        "documents.request",
        "documents.tasks",
        "answer.mismatch",
    ):
        monkeypatch.setattr(f"rag_cli.{module}.local_today", lambda: THURSDAY)


@pytest.fixture
def vault(indexed, thursday):
    return indexed(VAULT)


def cited(answer):
    return list(dict.fromkeys(citation.passage.path.stem for citation in answer.citations))


# Dates


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("7d", "03-05", "03-05"),
        ("2W", "02-26", "02-26"),
        ("2 weeks ago", "02-26", "02-26"),
        ("2mo", "01-12", "01-12"),
        ("Yesterday", "03-11", "03-11"),
        ("last  month", "02-01", "02-28"),
        ("letzte Woche", "03-02", "03-08"),
        ("thursday", "03-12", "03-12"),
        ("last thursday", "03-05", "03-05"),
        ("february", "02-01", "02-28"),
        ("Q1 2026", "01-01", "03-31"),
    ],
)
def test_a_filter_may_be_counted_from_today(text, first, last):
    period = period_written(text, datetime(2026, 3, 12, 9).astimezone())
    assert (str(period.first), str(period.last)) == (f"2026-{first}", f"2026-{last}")


def test_the_command_and_the_keywords_count_from_today(rag, index):
    for days in (1, 7, 8):
        write(f"docs/{local_today() - timedelta(days)}.md", f"It was {days} days ago.")
    index.add("docs")
    assert len(rag("index", "list", "--json", "--since", "7d").json["documents"]) == 2
    assert [hit.text for hit in index.search("days", since="yesterday", until="yesterday").hits] == [
        "It was 1 days ago."
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no tzset, and no `rag serve`.")
def test_today_follows_the_zone_that_a_server_takes_from_its_client(monkeypatch):
    days = []
    for zone in ("WEST+12", "EAST-12"):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            days.append({*days_of(Filters(since="1d", until="yesterday")), references_in("yesterday")[0].value})
    time.tzset()
    [west], [east] = days
    assert date.fromisoformat(east) - date.fromisoformat(west) == timedelta(1)


def test_a_plain_question_does_not_load_the_date_library():
    code = "import sys, rag_cli.api; from rag_cli.documents.wording import wording_of as w; w('Who came yesterday?')"
    subprocess.run([sys.executable, "-c", f"{code}; sys.exit('dateparser' in sys.modules)"], check=True)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("in yesterday's note", ["2026-03-11"]),
        ("the day before yesterday", ["2026-03-10"]),
        ("two weeks ago", ["2026-02-23/2026-03-01"]),
        ("last month", ["2026-02"]),
        ("in the last month", ["2026-02-12/2026-03-12"]),
        ("since Monday", ["2026-03-09/2026-03-12"]),
        ("on Monday 2 March", ["????-03-02"]),
        ("every Monday, and the last day, or the last week of term", []),
    ],
)
def test_a_question_may_count_from_today(thursday, text, found):
    assert [reference.value for reference in references_in(text)] == found


@pytest.mark.parametrize(
    ("question", "notes"),
    [
        ("what did I do yesterday", ["2026-03-11"]),
        ("what did I do last week", ["2026-03-02", "2026-03-05"]),
        ("Summarize last month", ["2026-02-20"]),
        ("What happened in February?", ["2026-02-20"]),
        ("what did I have for lunch yesterday", ["2026-03-11"]),
        ("what did I have for lunch last Thursday", ["2026-03-05"]),
    ],
)
def test_a_date_goes_to_the_notes_of_that_time(vault, question, notes):
    answer = vault.ask(question)
    assert (cited(answer), "ticked" in answer.text, "pdated" in answer.text) == (notes, False, False)


def test_another_days_note_does_not_stand_in(vault):
    answer = vault.ask("what did I do 3 days ago")
    assert (answer.outcome, answer.reason) == ("absent", "No document is dated 9 March 2026.")
    answer = vault.ask("what did I have for lunch 3 days ago", mode="keyword")
    assert (answer.outcome, "which is not of 9 March 2026" in answer.reason) == ("unsure", True)


def test_a_journal_in_one_file_is_dated_by_its_headings(ask, thursday):
    files = {"journal.md": "## 2026-03-11\n\nI baked.\n\n### Evening\n\nI read.\n\n## 10 March 2026\n\nI swam."}
    assert ask(files, "what did I do yesterday").text == "I baked.\nI read."


def test_a_line_with_the_date_counts_where_no_note_has_it(ask, thursday):
    files = {"boiler.md": "The boiler is in the loft, behind the old water tank.\n" * 7 + "\n- 2026-03-11: Serviced."}
    assert ask(files, "what happened yesterday").text == "- 2026-03-11: Serviced."


MINUTES = {
    "2024-03-07.md": "# Club meeting\n\n## Attendance\n\n27 people came. The fair is in April.",
    "2024-04-04.md": (
        "# Club meeting\n\n## Attendance\n\n22 people came.\n\n## Presentation\n\nThe presentation was about bees."
    ),
}


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What happened in April", "22 people came.\nThe presentation was about bees."),
        ("how many people came in april", "22 people came."),
        ("what was the april presentation about", "The presentation was about bees."),
        ("is the fair in april", "The fair is in April."),
    ],
)
def test_a_month_goes_to_its_minutes(ask, question, text):
    assert ask(MINUTES, question).text.removeprefix("Yes. ") == text


def test_a_time_that_no_document_is_of_is_looked_up(ask):
    files = {
        "town.md": "The town is old, and lies on a river.\n\nIn April a flood happened, which took the old bridge."
    }
    files["lease.md"] = "---\ndate: 2024-04-02\n---\nThe rent is high."
    assert cited(ask(files, "What happened in April?")) == ["town"]


# Properties


@pytest.mark.parametrize(
    "head",
    [
        "---\nbook_title: 'Plan: A'\nby: [[Ana Ruiz|Ana]]\nempty:\ntags:\n- a\n- b\nshop: {town: Ely}\n---",
        "---\r\n#\r\nbook_title: Plan: A\r\nby:\r\n - [[Ana Ruiz|Ana]]\r\ntags: [a, b]\r\nshop:\r\n town: Ely\r\n...",
        '+++\nbook_title = "Plan: A"\nby = "[[Ana Ruiz|Ana]]"\ntags = [\n"a",\n"b"]\n[shop]\ntown = "Ely"\n+++',
    ],
)
def test_front_matter_is_a_label_and_a_value_a_line(head):
    *found, text = reading_of("a.md", f"{head}\nText.").blocks
    assert [block.text for block in found] == ["Book title: Plan: A", "By: Ana", "Tags: a, b", "Shop: town: Ely"]
    lines = f"{head}\nText.".split("\n")
    assert all(block.text[:2].lower() in lines[block.line - 1].lower() for block in (*found, text))
    assert found[1].links == ("Ana Ruiz",)


def test_prose_between_rules_is_no_front_matter():
    assert "property" not in {block.markup for block in reading_of("a.md", "---\nIt rained.\n---\nMore.").blocks}


def test_aliases_in_yaml_are_not_multiplied():
    levels = "".join(f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    assert len(reading_of("a.md", text := f"---\nall:\n  a0: &a0 [x]\n{levels}---\n").blocks[0].text) < len(text)


def test_many_properties_hide_neither_the_title_nor_the_dateline(indexed):
    head = "".join(f"field{n}: 2020-01-0{n}\n" for n in range(1, 9))
    [document] = indexed({"a.md": f"---\n{head}---\n# Plan\n\n5 March 2024\n"}).documents()
    assert (document.title, document.date) == ("Plan", "2024-03-05")


def test_notes_of_a_kind_are_a_table_whose_rows_cite_them(vault):
    answer = vault.ask("which books did I rate 5", short=True)
    assert (answer.text, cited(answer), answer.computed.rows) == ("Dune, Ubik", ["Dune", "Ubik"], 2)
    first = answer.citations[0]
    assert (first.quote, first.lines) == ("Author: Frank Herbert\nRating: 5\nTags: book", (2, 4))
    assert answer.notes == ("Left out, for having no properties: Wanted.md.",)
    assert vault.ask("which books did I rate 5", short=True, within="docs/Books").text == "Dune"


def test_a_question_about_a_notes_text_is_not_put_to_the_table(vault):
    answer = vault.ask("is the book Emma a comedy")
    assert (answer.computed, "comedy" in answer.text) == (None, True)


def test_no_yaml_is_printed(vault, rag):
    for command in (("search", "rating"), ("ask", "who translated Dune"), ("summarize", "docs/Ubik.md")):
        out = rag(*command).out
        assert ("Author: " in out, "---\n" in out, "author:" in out) == (True, False, False)


# Links


@pytest.mark.parametrize(
    ("question", "total", "notes"),
    [
        ("what links to Dune", "3 notes link to Dune.md.", ["Emma", "Solaris", "Wanted"]),
        ("which notes link to [[emma]]?", "1 note links to Emma.md.", ["Wanted"]),
        ("what links to Alien.md", "1 note links to Alien.md.", ["2026-03-11"]),
        ("backlinks for Kim", "1 note links to “Kim” (not in the index).", ["Wanted"]),
        ("what links to Herbert", "1 note links to “Frank Herbert” (not in the index).", ["Dune"]),
        ("what links to Ubik", "No note links to Ubik.md.", []),
        ("what links to Solaris", "No note links to Solaris.md.", []),
        ("what does Wanted.md link to", "Wanted.md links to 3 notes or files.", ["Wanted"]),
    ],
)
def test_links_are_listed(vault, question, total, notes):
    answer = vault.ask(question)
    assert (answer.claims[0].text, cited(answer)) == (total, notes)


def test_a_backlink_is_quoted_by_its_sentence(vault):
    assert vault.ask("what links to Dune").citations[0].quote == "Nothing like [[Dune#Ecology|the desert]]."
    assert vault.ask("how many notes link to Dune", short=True, tag="book").text == "2"


def test_of_two_notes_of_one_name_a_link_finds_the_one_beside_it(ask):
    files = {"a/Plan.md": "One.", "b/Plan.md": "Two.", "a/x.md": "See [[Plan]].", "y.md": "See [[b/Plan]]."}
    assert [cited(ask(files, f"what links to {folder}/Plan.md")) for folder in "ab"] == [["x"], ["y"]]


def test_a_link_that_is_no_notes_is_looked_up(ask):
    assert "gateway" in ask({"a.md": "The gateway links to the database."}, "what links to the database").text


# Tasks


@pytest.mark.parametrize(
    ("question", "tasks"),
    [
        ("what are my open tasks", "Order Count Renew Post"),
        ("open tasks in Kitchen.md", "Order Count"),
        ("what is left to do for the kitchen", "Order Count"),
        ("open tasks about electrics", "Count"),
        ("open tasks tagged errand", "Post"),
        ("my todos from last week", "Post"),
        ("what tasks are due tomorrow", "Order"),
        ("open tasks in Dune.md", ""),
    ],
)
def test_open_tasks_are_listed(vault, question, tasks):
    total, *lines = vault.ask(question).claims
    assert {line.text.split()[1] for line in lines} == set(tasks.split())
    assert (total.text.startswith(f"{len(lines) or 'No'} open task"), all(c.citations for c in lines)) == (True, True)


@pytest.mark.parametrize("question", ["what tasks are overdue", "overdue tasks", "which todos are past due"])
def test_a_task_is_overdue_when_all_its_dates_have_passed(ask, thursday, question):
    tasks = ["Pay 📅 2026-03-11", "Ring 📅 2026-03-12", "Order 2026-03-01 📅 2026-04-01", "Sweep"]
    answer = ask({"2026-01-05.md": "".join(f"- [ ] {task}\n" for task in tasks)}, question)
    assert [claim.text for claim in answer.claims] == ["1 open task with a date that has passed.", f"- {tasks[0]}"]


def test_what_else_is_overdue_is_looked_up(ask):
    files = {"library.md": "The fine for overdue books is 20p a day.\n\n- [ ] Return Emma 2020-01-01"}
    assert ask(files, "what is the fine for overdue books").text == "The fine for overdue books is 20p a day."


def test_a_count_of_notes_is_withheld_while_one_is_unread(vault):
    assert vault.ask("which books did I rate 5").computed
    Path("docs/Books/Kim.md").write_text(book("Rudyard Kipling", 5))
    with rag_cli.Index.open(settings=rag_cli.Settings(update=False)) as index:
        answer = index.ask("which books did I rate 5")
    assert (answer.outcome, "Kim.md" in answer.reason) == ("unsure", True)


def test_tasks_are_counted_past_the_cut(ask):
    files = {"todo.txt": "".join(f"- [ ] Task {n}\r\n" for n in range(70))}
    answer = ask(files, "what are my open tasks")
    assert (answer.claims[0].text, len(answer.claims), "first 50" in answer.notes[0]) == ("70 open tasks.", 51, True)
    assert ask(files, "how many open tasks do I have", short=True).text == "70"


def test_tasks_without_boxes_are_looked_up(ask):
    assert "roof" in ask({"a.md": "My open tasks are the roof and the gate."}, "what are my open tasks").text


def test_several_indexes_are_one_vault(fakes):
    for name, rating in (("one", 5), ("two", 5), ("three", 1)):
        write(f"{name}/Books/{name}.md", book("Ana", rating, f"- [ ] Return {name}"))
        with rag_cli.Index.open(Path(f"{name}/.rag"), create=True) as index:
            index.add(name)
    with rag_cli.Index.open([Path(f"{name}/.rag") for name in ("one", "two", "three")]) as index:
        asked = ("what links to Ana", "what are my open tasks", "which books did I rate 5")
        assert [len(cited(index.ask(question))) for question in asked] == [3, 3, 2]
