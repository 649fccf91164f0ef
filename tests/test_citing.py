"""References to a statute's section, and to the caption of a figure or a table."""

import pytest

from rag_cli.documents.references import references_in

LEAVE = """# Mindesturlaubsgesetz für Arbeitnehmer (Bundesurlaubsgesetz)

## § 3 Dauer des Urlaubs

(1) Der Urlaub beträgt jährlich mindestens 24 Werktage.

## § 4 Wartezeit

(1) Der volle Urlaubsanspruch wird erstmalig nach sechs Monaten erworben.

(2) Die Zeit der Ausbildung wird auf sie angerechnet.

(2a) Das gilt auch für ein Praktikum.

## § 7 Zeitpunkt

Die Wünsche des Arbeitnehmers sind zu berücksichtigen.

## § 7a Übertragung

Der Rest verfällt am Ende des März.
"""
HOURS = """Arbeitszeitgesetz

ArbZG

§ 1 Zweck

§ 4 Ruhepausen

§ 7a Bereitschaft

§ 8 Gefahren

§ 1 Zweck

Das Gesetz dient der Sicherheit und dem Schutz der Gesundheit.

§\xa04 Ruhepausen

Die Arbeit ist durch Pausen von 30 Minuten zu unterbrechen.

§ 8 Abs. 1 gilt für sie entsprechend, und auch in der Nacht.

§ 7 a Bereitschaft

Die Bereitschaft zählt nicht als eine Pause.

§ 8 Gefahren

Die Regierung kann die Zeit für gefährliche Arbeiten beschränken.
"""
STATUTES = {
    "BUrlG.md": LEAVE,
    "BJNR117100994.txt": HOURS,
    "gg/index.md": "# Grundgesetz\n\n## Art 4\n\nDer Glaube ist frei.\n\n## Art 5\n\nEine Zensur findet nicht statt.",
    "vertrag.md": "# Vertrag\n\nEs gelten § 2 ArbZG und § 1 KSchG.\n\n## § 4 Gehalt\n\nDas Gehalt ist 3.000 Euro.",
    "Notizen zum BUrlG.md": "§ 4 BUrlG regelt die Wartezeit, und was in § 4 BUrlG steht, ist mir nicht klar.",
}
PAPERS = {
    "2101.md": """# Reed beds as filters

Ines Moss

Figure 2 shows the flow, and Table 3 reports what it costs. The curve in Figure 2 flattens because the roots clog.

Figure 2 shows a steady trend.

**Figure 2:** Nitrate at the outlet.

Figure 21: The site from above.

Table 2: Sizes of the beds.

| Bed | Area |
|---|---|
| North | 40 |

Table 3: Yearly upkeep.

| Task | Hours |
|---|---|
| Cutting | 12 |
""",
    "report.md": """# Counting swifts

Fig. 2. Nests by street . . . . . . 4

Fig. 2. Nests by street.

| Street | Nests |
|---|---|
| Quay | 7 |

Table 3. Nests that were found.

| Year | Eggs |
|---|---|
| 2020 | 31 |

TABLE IV. Eggs that were laid.
""",
}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("§4, §§ 3-5, § 7a und § 7 b", "section 4, section 3, section 7a, section 7b"),
        ("§ 4 Abs. 2 Satz 1 BUrlG, § 823 II BGB, Art 5 Absatz 1 GG", "section 4(2), section 823(2), article 5(1)"),
        ("Fig. 2, fig 3b, Figure S1, Abb. 4, TABLE II", "figure 2, figure 3b, figure S1, figure 4, table II"),
        ("Is section 2 a class, and is art I like on the table?", "section 2"),
    ],
)
def test_places_are_parsed(text, found):
    assert ", ".join(f"{place.unit} {place.value}" for place in references_in(text)) == found


@pytest.mark.parametrize(
    ("query", "has", "lacks"),
    [
        ("§ 4 BUrlG", "sechs Monaten", "Werktage"),
        ("§4 burlg", "sechs Monaten", "Wünsche"),
        ("BUrlG § 4", "sechs Monaten", "Wünsche"),
        ("§ 4 des Bundesurlaubsgesetzes", "sechs Monaten", "Wünsche"),
        ("§ 4 Abs. 2 BUrlG", "Ausbildung", "Praktikum"),
        ("§ 7 BUrlG", "Wünsche", "verfällt"),
        ("§ 7a BUrlG", "verfällt", "Wünsche"),
        ("§ 4 ArbZG", "in der Nacht", "Bereitschaft"),
        ("§ 7a ArbZG", "zählt nicht", "Regierung"),
        ("§ 8 ArbZG", "Regierung", "Sicherheit"),
        ("Art. 5 GG", "Zensur", "Glaube"),
    ],
)
def test_a_citation_goes_to_that_section_of_that_statute(indexed, query, has, lacks):
    index = indexed(STATUTES)
    hits = index.search(query).hits
    assert (len({hit.path for hit in hits}), any(has in hit.text for hit in hits)) == (1, True)
    for question in (query, f"Was steht in {query}?", f"Was regelt {query}?", f"What does {query} say?"):
        answer = index.ask(question)
        assert (has in (answer.text or ""), lacks in (answer.text or "")) == (True, False), question
        assert {citation.passage.path for citation in answer.citations} == {hits[0].path}


def test_a_question_of_its_own_is_looked_up_in_the_section(indexed):
    answer = indexed(STATUTES).ask("Wann wird der volle Urlaubsanspruch nach § 4 BUrlG erworben?")
    assert {passage.chunk.section[-1] for passage in answer.nearest} == {"§ 4 Wartezeit"}
    assert "Ausbildung" not in (answer.text or "")


def test_no_other_section_stands_in_for_one_that_is_not_there(indexed):
    index = indexed(STATUTES)
    answer = index.ask("Was steht in § 8 BUrlG?")
    assert (answer.outcome, answer.reason) == ("absent", "No § 8 BUrlG was found.")
    assert [index.ask(question).text for question in ("§ 4 KSchG", "Was steht in § 4 KSchG?")] == [None, None]


@pytest.mark.parametrize(
    ("question", "has", "lacks"),
    [
        ("What does Figure 2 of Moss show?", "Nitrate", "trend"),
        ("What does Fig. 2 in the reed beds paper show?", "Nitrate", "Nests"),
        ("What is in figure 2 of 2101.md?", "Nitrate", "site"),
        ("Figure 2 in Counting swifts", "Nests by street", ". . ."),
        ("What does Figure 21 show?", "site", "Nitrate"),
        ("What does Table 3 of Moss report?", "Cutting", "North"),
        ("Table 3 of the report", "Quay", "2020"),
        ("What is in Table 4?", "2020", "Quay"),
        ("Why does the curve in Figure 2 flatten?", "roots clog", "Nitrate"),
    ],
)
def test_a_figure_or_table_goes_to_its_caption(ask, question, has, lacks):
    text = ask(PAPERS, question).text or ""
    assert (has in text, lacks in text) == (True, False), text


def test_a_caption_is_no_answer_to_another_question(indexed):
    index = indexed(PAPERS | {"wedding.md": "Aunt Edith sits at table 3."})
    assert (index.ask("Who sits at table 3?").text, index.ask("Who drew Figure 21?").text) == (
        "Aunt Edith sits at table 3.",
        None,
    )


def test_without_a_paper_each_one_s_caption_is_given(indexed):
    index = indexed(PAPERS | {"notes.md": "Figure 2 shows nothing new, and Figure 2 is hard to read."})
    text = index.ask("What does Figure 2 show?").text
    assert ("Nitrate" in text, "Nests" in text, "shows" in text) == (True, True, False)
    assert {hit.path.name for hit in index.search("Fig. 2").hits} == {"2101.md", "report.md"}
