import pytest

from tests.formats.building import assert_verbatim, reading_of, seen

VTT = """WEBVTT

NOTE made by a program

a-1
00:00:01.000 --> 00:00:03.000 align:start
<v Kim>The budget for next year is</v>

00:03.000 --> 00:05.000
<v Kim><i>forty</i> thousand. R&amp;D gets half.</v>

01:10:00.000 --> 01:10:02.000
<v Ana Ruiz>Agreed.</v>
"""
SRT = """1
00:00:01,000 --> 00:00:03,000
Kim: The budget for next year is
2
00:00:03,000 --> 00:00:05,000
{\\an8}forty thousand.
R&D gets half.

3
01:10:00,000 --> 01:10:02,000
Ana Ruiz: Agreed.
"""


@pytest.mark.parametrize(("name", "text"), [("a.vtt", VTT), ("a.srt", SRT), ("stdin", VTT)])
def test_cues_become_sentences_with_their_speaker_and_time(name: str, text: str) -> None:
    assert [(block.text, block.speaker, block.part) for block in reading_of(name, text).blocks] == [
        ("Kim: The budget for next year is forty thousand.", "Kim", "00:00:01–00:00:05"),
        ("Kim: R&D gets half.", "Kim", "00:00:01–00:00:05"),
        ("Ana Ruiz: Agreed.", "Ana Ruiz", "01:10:00–01:10:02"),
    ]


def test_rolling_captions_say_each_line_once_and_are_cut_without_full_stops() -> None:
    lines = [f"and then comes word{n}" for n in range(100)]
    cues = (f"{n // 20}:{n % 20 * 3}.0 --> {n // 20}:{n % 20 * 3 + 2}.9\n" for n in range(100))
    text = "\n\n".join(f"{cue}{lines[n - 1] if n else ' '}\n{lines[n]}" for n, cue in enumerate(cues))
    read = seen("a.vtt", text)
    assert " ".join(read) == " ".join(lines)
    assert len(read) > 2


def test_a_file_without_cues_is_plain_text() -> None:
    assert seen("a.srt", "Only a note.") == ["Only a note."]


@pytest.mark.parametrize("label", ["{}: ", "[00:01:02] {}: ", "- **{}:** ", "{} (chair): ", "{}   0:03\n"])
def test_turns_in_minutes_keep_their_speaker(label: str) -> None:
    turns = [("Dana", "We should ship the pumps in May."), ("Bo Li", "The valves will not be ready by then.")] * 2
    text = "# Minutes\n\n" + "\n".join(label.format(name) + said for name, said in turns)
    reading = reading_of("a.md", text)
    assert [block.speaker for block in reading.blocks] == ["", "Dana", "Bo Li", "Dana", "Bo Li"]
    assert reading.properties.authors == ("Dana", "Bo Li")
    assert_verbatim(reading.blocks, text)


@pytest.mark.parametrize(
    "text",
    [
        "Name: Ana\nAge: 41\n\nName: Bo\nAge: 38",
        "Area: the yard behind the old depot\nType: a gate of steel bars\nUse: it keeps the sheep in.\n\n" * 3,
        "Note: keep the door of the shed shut.\n\nWarning: the floor may be wet here.\n\n" * 2 + "Plain words. " * 60,
    ],
)
def test_other_labels_are_no_speakers(text: str) -> None:
    assert not reading_of("a.txt", text).properties.authors


def cues(*texts: str) -> str:
    return "WEBVTT\n\n" + "".join(f"00:{n:02}.000 --> 00:{n + 1:02}.000\n{text}\n\n" for n, text in enumerate(texts))


@pytest.mark.parametrize(
    ("texts", "turns"),
    [
        (["<v Ann>Yes.</v> <v Bob>No way.</v> Applause."], ["Ann|Yes.", "Bob|No way.", "|Applause."]),
        (["<v.loud Ann>Yes.\nNote: I do.", "I resign."], ["Ann|Yes.", "Ann|Note: I do.", "|I resign."]),
        (["Kim: Yes.\nBo: No.", "Kim: Why?", "Hush."], ["Kim|Yes.", "Bo|No.", "Kim|Why?", "|Hush."]),
        (["Kim: Yes.\n- No.", "Kim: It is", "so."], ["Kim|Yes.", "|No.", "Kim|It is so."]),
        (["Warning: wet floor.", "We leave at noon."], ["|Warning: wet floor.", "|We leave at noon."]),
        ([">> KIM: Yes.", "I do.", ">> No.", ">> KIM: Oh."], ["KIM|Yes.", "KIM|I do.", "|No.", "KIM|Oh."]),
        (
            ["Kim: One thing", "is clear: we won.", "Oh.", "Kim: Yes."],
            ["Kim|One thing is clear: we won.", "|Oh.", "Kim|Yes."],
        ),
    ],
)
def test_words_go_to_their_own_speaker_or_to_none(texts: list[str], turns: list[str]) -> None:
    blocks = reading_of("a.vtt", cues(*texts)).blocks
    assert [f"{one.speaker}|{one.text.removeprefix(f'{one.speaker}: ')}" for one in blocks] == turns


@pytest.mark.parametrize("name", ["mary.jones", "Patel, Dana", "Bob's iPhone", "王伟", "dana", "+44 7700 900123"])
def test_a_meeting_program_labels_a_cue_with_any_name(name: str) -> None:
    blocks = reading_of("a.vtt", cues("Kim Lee: It is", f"{name}: no.", "Kim Lee: A pity.")).blocks
    assert [block.speaker for block in blocks] == ["Kim Lee", name, "Kim Lee"]


@pytest.mark.parametrize("name", ["mary.jones", "Patel, Dana", "Bob's iPhone"])
def test_minutes_know_handles_and_surnames_first(name: str) -> None:
    text = f"Kim: We should ship the pumps in May.\n{name}: The valves will not be ready.\n" * 2
    assert [block.speaker for block in reading_of("a.txt", text).blocks] == ["Kim", name] * 2


@pytest.mark.parametrize(
    "text",
    [
        "1\n0:01,0 --> 0:02,0\n\nIt is red.\n\nIt costs\n40\n\n2\n0:03,0\t-->\t0:04,0\npounds.\n",
        "1\r\r\n0:01,0 --> 0:02,0\r\r\nIt is red.\r\r\nIt costs 40\r\r\n\r\r\n2\r\r\n0:03,0 --> 0:04,0\r\r\npounds.",
        "WEBVTT\n\n0:01.0 --> 0:02.0\nIt is red.\n\nIt costs\n40\n\nNOTE\nSay 30?\n\nend\n0:03.0\t--> 0:04.0\npounds.",
        "0:00:01.0,0:00:02.0\nIt is red.\n\nIt costs\n40\n\n0:00:03.0,0:00:04.0\npounds.",
    ],
)
def test_a_cue_runs_up_to_the_next(text: str) -> None:
    assert seen("a.srt", text) == ["It is red.", "It costs 40 pounds."]


def chat(form: str, days: tuple[int, ...] = (5, 5, 14), names: tuple[str, ...] = ("Dana", "bo li", "Dana")) -> str:
    texts = ["dinner at 7?", "ok\nNote: bring wine\n\nand bread", "done"]
    return "\n".join(form.format(day=day, name=name) + text for day, name, text in zip(days, names, texts, strict=True))


@pytest.mark.parametrize(
    "form",
    [
        "{day:02}/03/2024, 14:02 - {name}: ",
        "3/{day}/24, 2:02\u202fPM - {name}: ",
        "\u200e[{day:02}.03.24, 14:02:33] {name}: ",
        "[2024-03-{day:02} 14:02] {name}: ",
        "[3/{day}/2024 2:02 PM] {name}\n",
        "{name}, [{day:02}.03.2024 14:02]\n",
        "2024-03-{day:02} 14:02 <{name}> ",
        "2024-03-{day:02} 14:02:33 From {name} to Everyone:\n\t",
    ],
)
def test_a_chat_has_speakers_and_days(form: str) -> None:
    reading = reading_of("chat.txt", chat(form))
    assert [(block.speaker, block.date) for block in reading.blocks] == [
        ("Dana", "2024-03-05"), ("bo li", "2024-03-05"), ("bo li", "2024-03-05"), ("Dana", "2024-03-14"),
    ]  # fmt: skip
    assert (reading.properties.date, reading.properties.authors) == ("2024-03-14", ("Dana", "bo li"))
    assert_verbatim(reading.blocks, chat(form))


def test_a_notice_in_a_chat_has_no_speaker() -> None:
    text = chat("{day}/03/2024, 14:02 - {name}: ") + '\n15/03/2024, 09:00 - Dana renamed it "Trip: May"'
    last = reading_of("chat.txt", text).blocks[-1]
    assert (last.speaker, last.date) == ("", "2024-03-15")


def test_the_order_of_a_chat_tells_the_day_from_the_month_or_leaves_the_year() -> None:
    assert reading_of("a.txt", chat("{day}/03/2024, 14:02 - {name}: ", (4, 5, 6))).properties.date == "2024"
    text = chat("{day}/03/2024, 14:02 - {name}: ", (4, 5, 6)) + "\n01/04/2024, 09:00 - Dana: hello"
    assert reading_of("a.txt", text).properties.date == "2024-04-01"


@pytest.mark.parametrize("names", [("INFO", "app.ERROR", "INFO"), ("Welcome", "Lunch", "Close")])
def test_a_log_or_an_agenda_is_no_chat(names: tuple[str, ...]) -> None:
    assert not reading_of("a.txt", chat("[2024-03-{day:02} 14:02] {name}: ", names=names)).properties.authors
