"""Subtitles and timed transcripts (SRT, WebVTT, SBV): whole sentences with their speaker, cited by time."""

import html
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from rag_cli.blocks import Block
from rag_cli.formats import plain
from rag_cli.formats.source import Reading, Source
from rag_cli.formats.speakers import LABEL, SENTENCE_END
from rag_cli.text.sentences import sentence_spans

PASSAGE_WORDS = 120
PASSAGE_SECONDS = 90
"""Sentences share a citation until they pass one of these, so that its time is near enough to play from."""

_TIME = r"(?:(\d{1,3}):)?(\d\d?):(\d\d?)(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"\s*+{_TIME}(?:\s*+-->\s*+|,){_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[\w.-]*+)?\s([^<>]{1,100})>")
_TAG = re.compile(r"<s>[^<>]*+</s>|</?(?:[bciuvs]|font|lang|ruby|rt|\d\d?:)\b[^<>]*+>|\{\\[^{}]*+\}")
_VOICE_EDGE = re.compile(r"(?=<v[\s.]|</v>)")
_NEW_VOICE = re.compile(r">>\s*|[-–—] |-(?=[A-Z])")
_LABEL = re.compile(
    rf"(?:{_NEW_VOICE.pattern})?(?P<name>[^\s:：(]{{1,60}}(?: [^\s:：(]{{1,30}}){{0,5}})(?: \([^()]{{1,40}}\))?"
    r"(?: ?:(?: |$)|： ?)"
)
_NOT_A_CUE = re.compile(r"(?<=\n\n)(?:NOTE|STYLE|REGION)(?:[ \t].*+)?$(?:\n(?!.*-->).++)*+", re.MULTILINE)


class _Line(NamedTuple):
    start: int
    end: int
    speaker: str
    text: str


def read(source: Source) -> Reading:
    text = source.text()
    blocks: list[Block] = []
    for passage in _passages(_sentences(_lines(text))):
        time = f"{_clock(passage[0].start)}–{_clock(passage[-1].end)}"
        blocks += [
            Block(f"{speaker}: {said}" if speaker else said, part=time, speaker=speaker)
            for _, _, speaker, said in passage
        ]
    return Reading(blocks) if blocks else plain.read(source)


def _cues(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each cue's start and end in seconds, and its lines, which run up to the next cue's number or name."""
    is_vtt = text.lstrip().startswith("WEBVTT")
    lines = (_NOT_A_CUE.sub("", text) if is_vtt else text).split("\n")
    timings = [(n, found) for n, line in enumerate(lines) if (found := _TIMING.fullmatch(line))]
    is_numbered = bool(timings) and "\n".join(lines[: timings[0][0]]).rstrip().rpartition("\n")[2].strip().isdigit()
    for (n, timing), after in zip(timings, [*(n for n, _ in timings[1:]), len(lines)], strict=False):
        own = lines[n + 1 : after]
        said = [line for line in own if line.strip()]
        if said and after < len(lines):
            is_number = said[-1].strip().isdigit() and (is_numbered or own[-1] == said[-1])
            is_name = is_vtt and own[-2:] == ["", said[-1]]
            said = said[:-1] if is_number or is_name else said
        clock = [int(number or 0) * unit for number, unit in zip(timing.groups(), (3600, 60, 1) * 2, strict=True)]
        yield sum(clock[:3]), sum(clock[3:]), said


def _new_lines(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Automatic captions roll: each cue repeats the line before, or shows it alone for an instant."""
    shown = ""
    for start, end, lines in _cues(text):
        said = [words for line in lines if (words := _plain(line))]
        rolls = said and said[0] == shown and (len(said) > 1 or end - start <= 1) and not _VOICE.search(lines[0])
        shown = said[-1] if said else shown
        yield start, end, lines[1:] if rolls else lines


def _plain(line: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", line)).split())


def _speakers(cues: list[list[str]]) -> set[str]:
    """The labels that are people. "Warning: wet floor" is none: it neither recurs nor is one of many."""
    labels = [[label for line in cue if (label := _LABEL.match(_plain(line)))] for cue in cues if cue]
    names = Counter(label["name"] for own in labels for label in own if LABEL.match(f"{label['name']}: "))
    share = sum(map(bool, labels)) / max(len(labels), 2)
    # A meeting program labels every cue, with whatever people have typed for their names.
    typed = {own[0]["name"] for own in labels if own} if share > 0.9 else set()
    return typed | {name for name, count in names.items() if count > 1 or share > 0.5}


def _lines(text: str) -> Iterator[_Line]:
    """It errs towards no speaker. A name outlasts its cue only in mid-sentence, or after television's ">>"."""
    cues = list(_new_lines(text))
    people = _speakers([lines for _, _, lines in cues])
    speaker, lasts = "", "cue"
    for start, end, lines in cues:
        opening = _plain(" ".join(lines))[:1]
        if lasts == "cue" or (lasts == "sentence" and not (opening.islower() or opening.isdigit())):
            speaker = ""
        for piece in (piece for line in lines for piece in _VOICE_EDGE.split(line)):
            words = _plain(piece)
            label, change = _LABEL.match(words), _NEW_VOICE.match(words)
            if voice := _VOICE.match(piece):
                speaker, lasts = html.unescape(voice[1]).strip(), "cue"
            elif label and label["name"] in people and not (speaker and lasts == "cue"):
                speaker, lasts, change = label["name"], "turn" if words.startswith(">>") else "sentence", label
            elif change or piece.startswith("</v>") or (label and lasts != "cue" and not words[0].islower()):
                speaker = ""
            if words := words[change.end() :] if change else words:
                yield _Line(start, end, speaker, words)
        if lasts == "sentence" and SENTENCE_END.search(_plain(" ".join(lines))[-6:]):
            speaker = ""


def _sentences(lines: Iterator[_Line]) -> Iterator[_Line]:
    for speaker, group in groupby(lines, key=lambda line: line.speaker):
        turn = list(group)
        text = " ".join(line.text for line in turn)
        ends = list(accumulate(len(line.text) + 1 for line in turn))
        start = 0
        for _, end in sentence_spans(text):
            while start < end:
                first = bisect_right(ends, start)
                # Automatic captions have no full stops, and are cut at the end of a line.
                stop = min(end, ends[min(bisect_right(ends, start + 5 * PASSAGE_WORDS), len(ends) - 1)])
                yield _Line(
                    turn[first].start, turn[bisect_right(ends, stop - 1)].end, speaker, text[start:stop].strip()
                )
                start = stop


def _passages(sentences: Iterator[_Line]) -> Iterator[list[_Line]]:
    passage: list[_Line] = []
    words = 0
    for sentence in sentences:
        if passage and (words >= PASSAGE_WORDS or sentence.start - passage[0].start > PASSAGE_SECONDS):
            yield passage
            passage, words = [], 0
        passage.append(sentence)
        words += len(sentence.text.split())
    if passage:
        yield passage


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
