"""Calendars (iCalendar): a section an event or a task, which opens with a sentence that says when and where."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from vobject.base import ParseError
from vobject.icalendar import stringToDurations

from rag_cli.blocks import Block
from rag_cli.formats import html, plain
from rag_cli.formats.cards.records import Field, Record, records
from rag_cli.formats.properties import stated
from rag_cli.formats.source import Reading, Source
from rag_cli.text.dates import MONTH_NAMES, spelled

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_UNITS = {"HOURLY": "hour", "DAILY": "day", "WEEKLY": "week", "MONTHLY": "month", "YEARLY": "year"}
_PLACES = {"": "", "1": "the first ", "2": "the second ", "3": "the third ", "4": "the fourth ", "-1": "the last "}
_STATUS = {"CANCELLED": "Cancelled: ", "TENTATIVE": "Tentative: "}
_TAG = re.compile(r"<(?:a href|br|p|b|ul|html)\b[^<>]*+>")


def read(source: Source) -> Reading:
    found, gap = records(source)
    entries = [one for one in found if one.kind in ("VEVENT", "VTODO", "VJOURNAL")]
    if not found:
        return plain.read(source)
    clock, moved = _Clock(found[0].text("X-WR-TIMEZONE")), defaultdict[str, list[Field]](list)
    for entry in entries:
        moved[entry.text("UID")] += entry.all("RECURRENCE-ID")
    blocks = [block for entry in entries for block in _entry(entry, clock, moved)]
    saved = max((one.text("LAST-MODIFIED") or one.text("DTSTAMP") for one in entries), default="")[:8]
    title = found[0].text("X-WR-CALNAME")
    return Reading(blocks, title, gap, stated({"title": title, "date": saved}))


class _Clock:
    """Writes times as the calendar shows them. One in UTC goes to the calendar's own zone, if it names one."""

    def __init__(self, zone: str) -> None:
        self._zone: tzinfo = UTC
        with suppress(LookupError, ValueError, OSError):
            self._zone = ZoneInfo(zone)

    def moment(self, stamp: str) -> datetime | None:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(stamp)
            return moment.astimezone(self._zone) if moment.tzinfo else moment
        return None

    def day(self, stamp: str) -> str:
        return _day(moment) if (moment := self.moment(stamp)) else stamp

    def span(self, first: Field, last: Field | None = None, duration: str = "") -> str:
        if not (start := self.moment(first.text)):
            return first.text
        end, is_all_day = self.moment(last.text) if last else None, "T" not in first.text
        with suppress(ParseError, LookupError, ValueError, OverflowError):
            end = end or (start + stringToDurations(duration, strict=True)[0] if duration else None)
        if is_all_day:  # The end is the day after the last.
            is_longer = end and end.toordinal() > start.toordinal() + 1
            return f"{_day(start)} to {_day(end - timedelta(1))}" if end and is_longer else _day(start)
        zone, end_zone = (one.parameter("TZID") or self._zone_of(one) for one in (first, last or first))
        text = f"{_day(start)}, {start:%H:%M}{f' ({zone})' if zone and zone != end_zone else ''}"
        if end and end != start:
            text += f" to {'' if end.date() == start.date() else f'{_day(end)}, '}{end:%H:%M}"
        return f"{text} ({end_zone})" if end_zone else text

    def _zone_of(self, time: Field) -> str:
        return str(self._zone) if time.text.endswith("Z") else ""


def _day(moment: datetime) -> str:
    return f"{_WEEKDAYS[moment.weekday()]} {spelled(moment.date().isoformat())}"


def _entry(entry: Record, clock: _Clock, moved: dict[str, list[Field]]) -> Iterator[Block]:
    """`moved` has, by its id, the days on which an event that repeats has been replaced by another entry."""
    title, status = " ".join(entry.text("SUMMARY").split()) or "No title", entry.text("STATUS").upper()
    end = next(iter(entry.all("DTEND")), None)
    facts = [clock.span(start, end, entry.text("DURATION")) for start in entry.all("DTSTART")[:1]]
    facts += [f"due {clock.span(due)}" for due in entry.all("DUE")]
    facts += [f"at {place}".replace("\n", ", ") for one in entry.all("LOCATION") if (place := one.text)]
    facts += [_repeats(rule.text, clock) for rule in entry.all("RRULE")]
    skipped = [*entry.all("EXDATE"), *(moved.pop(entry.text("UID"), []) if entry.all("RRULE") else [])]
    for words, fields in (("also on", entry.all("RDATE")), ("but not on", skipped)):
        if days := [clock.day(stamp.partition("/")[0]) for one in fields for stamp in one.text.split(",")]:
            facts.append(f"{words} {', '.join(days)}")
    facts += [f"in place of {clock.day(one.text)}" for one in entry.all("RECURRENCE-ID")]
    opening = _STATUS.get(status, "")
    if entry.kind == "VTODO":
        opening = f"- [{'x' if status == 'COMPLETED' or entry.text('COMPLETED') else ' '}] {opening}"
    start = clock.moment(entry.text("DTSTART"))
    yield Block(f"{title} ({start.date()})" if start else title, "heading", 1)
    yield Block(f"{opening}{title}{': ' if facts else ''}{', '.join(facts)}.")
    for key, label in (("ORGANIZER", "Organiser"), ("ATTENDEE", "Invited"), ("URL", "Link"), ("CATEGORIES", "Tags")):
        if values := [_person(one) for one in entry.all(key) if one.text]:
            yield Block(f"{label}: {', '.join(values)}", "item")
    for notes in (one.text for one in entry.all("DESCRIPTION") + entry.all("COMMENT")):
        if _TAG.search(notes):  # As Google writes them.
            yield from html.blocks(html.parse(notes.replace("\n", "<br>")))
        else:
            yield from (Block("\n".join(lines)) for _, lines in plain.paragraphs(notes))


def _person(one: Field) -> str:
    address, answer = re.sub("(?i)^mailto:", "", one.text), one.parameter("PARTSTAT").lower()
    name = one.parameter("CN") or address
    about = [address if address != name else "", answer if answer in ("accepted", "declined", "tentative") else ""]
    return f"{name} ({', '.join(filter(None, about))})" if any(about) else name


def _repeats(rule: str, clock: _Clock) -> str:
    """Such as "repeats every 2 weeks on Monday, 5 times". A rule with rarer parts stays as it is written."""
    parts = dict(part.partition("=")[::2] for part in rule.upper().split(";") if part)
    parts.pop("WKST", "")
    names = {name[:2].upper(): name for name in _WEEKDAYS}
    with suppress(LookupError, ValueError):
        unit, interval = _UNITS[parts.pop("FREQ")], parts.pop("INTERVAL", "1")
        text = f"repeats every {unit}" if interval == "1" else f"repeats every {interval} {unit}s"
        if days := parts.pop("BYDAY", ""):
            text += " on " + " and ".join(_PLACES[day[:-2].lstrip("+")] + names[day[-2:]] for day in days.split(","))
        if parts.get("BYMONTHDAY", "").isdigit():
            text += f" on day {parts.pop('BYMONTHDAY')}"
        if months := parts.pop("BYMONTH", ""):
            text += " in " + " and ".join(MONTH_NAMES[int(month) - 1] for month in months.split(","))
        text += f", {parts.pop('COUNT')} times" if "COUNT" in parts else ""
        text += f" until {clock.day(parts.pop('UNTIL'))}" if "UNTIL" in parts else ""
        if not parts:
            return text
    return f"repeats by the rule {rule}"
