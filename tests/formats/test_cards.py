import pytest

from tests.formats.building import reading_of, seen

CALENDAR = r"""BEGIN:VCALENDAR
X-WR-CALNAME:Home
X-WR-TIMEZONE:Europe/London
BEGIN:VEVENT
UID:a
DTSTAMP:20250302T101010Z
DTSTART:20250611T131500Z
DURATION:PT1H
SUMMARY:Piano tu
 ning
LOCATION:14 Wren Street\, Oakby
RRULE:FREQ=MONTHLY;INTERVAL=6;BYDAY=2WE;UNTIL=20270101
EXDATE:20260610T131500Z
ATTENDEE;CN="Li, Bo";PARTSTAT=DECLINED:mailto:bo@example.org
DESCRIPTION:Pay in cash\; no cards.\n\nRing twice.
BEGIN:VALARM
DESCRIPTION:This is a reminder
END:VALARM
END:VEVENT
BEGIN:VEVENT
UID:a
RECURRENCE-ID:20251210T131500Z
DTSTART;VALUE=DATE:20251211
DTEND;VALUE=DATE:20251212
STATUS:CANCELLED
SUMMARY:Piano tuning
END:VEVENT
BEGIN:VTODO
SUMMARY:Renew the passport
DUE;VALUE=DATE:20250701
END:VTODO
END:VCALENDAR
""".replace("\n", "\r\n")
CONTACTS = r"""BEGIN:VCARD
VERSION:3.0
FN:Dana Patel
ORG:Oakby Pianos;Repairs
TEL;type=CELL;type=VOICE;type=pref:07700 900123
item1.EMAIL;type=INTERNET:dana@example.org
item1.X-ABLabel:_$!<Other>!$_
ADR;TYPE=work:;;14 Wren Street\, Flat 2;Oakby;;OK1 2AB;
BDAY:--0305
PHOTO;ENCODING=b:AAAA
 AAAA
END:VCARD
BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BC=
ller;Zo=C3=AB;;;
TEL;HOME:01632 960001
END:VCARD
"""


@pytest.mark.parametrize("name", ["a.ics", "stdin"])
def test_a_calendar_is_read_event_by_event(name: str) -> None:
    assert seen(name, CALENDAR) == [
        "Piano tuning (2025-06-11)",
        (
            "Piano tuning: Wednesday 11 June 2025, 14:15 to 15:15 (Europe/London), at 14 Wren Street, Oakby, "
            "repeats every 6 months on the second Wednesday until Friday 1 January 2027, "
            "but not on Wednesday 10 June 2026, Wednesday 10 December 2025."
        ),
        "Invited: Li, Bo (bo@example.org, declined)",
        "Pay in cash; no cards.",
        "Ring twice.",
        "Piano tuning (2025-12-11)",
        "Cancelled: Piano tuning: Thursday 11 December 2025, in place of Wednesday 10 December 2025.",
        "Renew the passport",
        "- Not done: Renew the passport: due Tuesday 1 July 2025.",
    ]
    reading = reading_of(name, CALENDAR)
    assert (reading.title, reading.properties.date, reading.gap) == ("Home", "2025-03-02", None)


@pytest.mark.parametrize(
    ("lines", "when"),
    [
        ("DTSTART:20250505\nDTEND:20250508", "Monday 5 May 2025 to Wednesday 7 May 2025"),
        (
            "DTSTART:20250505T230000Z\nDTEND:20250506T010000Z",
            "Monday 5 May 2025, 23:00 to Tuesday 6 May 2025, 01:00 (UTC)",
        ),
        (
            "DTSTART;TZID=Europe/Rome:20250505T090000\nDTEND;TZID=Asia/Dubai:20250505T170000",
            "Monday 5 May 2025, 09:00 (Europe/Rome) to 17:00 (Asia/Dubai)",
        ),
        ("DTSTART:soon\nRRULE:FREQ=YEARLY;BYWEEKNO=20", "soon, repeats by the rule FREQ=YEARLY;BYWEEKNO=20"),
    ],
)
def test_how_a_time_is_written(lines: str, when: str) -> None:
    assert seen("a.ics", f"BEGIN:VEVENT\nSUMMARY:Trip\n{lines}\nEND:VEVENT")[-1] == f"Trip: {when}."


@pytest.mark.parametrize("name", ["a.vcf", "stdin"])
def test_contacts_are_read_one_by_one(name: str) -> None:
    assert seen(name, CONTACTS) == [
        "Dana Patel",
        "Organisation of Dana Patel: Oakby Pianos, Repairs",
        "Phone number (mobile) of Dana Patel: 07700 900123",
        "Email address (other) of Dana Patel: dana@example.org",
        "Address (work) of Dana Patel: 14 Wren Street, Flat 2, Oakby, OK1 2AB",
        "Birthday of Dana Patel: 5 March",
        "Zoë Müller",
        "Phone number (home) of Zoë Müller: 01632 960001",
    ]


def test_a_bad_line_or_a_lost_end_costs_no_other_record() -> None:
    data = b"BEGIN:VCARD\nFN:Zo\xc3\r\n \xab\nno colon\nBEGIN:VCARD\nFN:Bo\nTEL:1"
    assert seen("a.vcf", data) == ["Zoë", "Bo", "Phone number of Bo: 1"]
    assert str(reading_of("a.vcf", data).gap) == "is damaged at line 3. The rest was read."


@pytest.mark.parametrize("name", ["a.vcf", "a.ics"])
def test_a_file_without_records_is_plain_text(name: str) -> None:
    assert seen(name, "##fileformat=VCFv4.2") == ["##fileformat=VCFv4.2"]
