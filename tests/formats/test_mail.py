from email.message import EmailMessage

import pytest

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats.mail import message as mail
from rag_cli.formats.source import Source
from tests.formats.building import reading_of, seen
from tests.formats.samples import letter, mailbox, outlook_file, word_file


def read(data: bytes) -> list[Block]:
    return mail.read(Source(data, "a.eml")).blocks


def test_one_body_then_attachments_then_attached_messages() -> None:
    inner = EmailMessage()
    inner["Subject"] = "Quote"
    inner.set_content("<p>It costs <b>£40</b>.</p>", subtype="html", charset="cp1252", cte="base64")
    message = EmailMessage()
    message["Subject"], message["From"] = "Café order", "Zoë <zoe@example.com>"
    message.set_content("See below.")
    message.add_alternative("<p>See below.</p>", subtype="html")
    message.add_attachment(inner)
    message.add_attachment(word_file("The wall is 480."), maintype="application", subtype="msword", filename="a.docx")
    message.add_attachment(b"PK\3\4\0\0", maintype="application", subtype="zip", filename="rest.zip")
    reading = reading_of("a.eml", message.as_bytes())
    assert [(block.level, block.text, block.speaker) for block in reading.blocks[:10]] == [
        (1, "Café order", "Zoë"),
        (0, "From: Zoë <zoe@example.com>", "Zoë"),
        (0, "See below.", "Zoë"),
        (0, "Attachment: a.docx", "Zoë"),
        (0, "Attachment: rest.zip", "Zoë"),
        (2, "Quote", ""),
        (0, "It costs £40.", ""),
        (2, "Attachment: a.docx", ""),
        (3, "Quote", ""),
        (0, "1. The wall is 480.", ""),
    ]
    assert reading.gap is None


def test_an_attachment_that_cannot_be_read_is_named_and_costs_nothing_else() -> None:
    message = letter("Menu", "ana@example.com", "5 Mar 2024", "Soup is back.")
    message.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="menu.pdf")
    reading = reading_of("a.eml", message.as_bytes())
    assert "Soup is back." in [block.text for block in reading.blocks]
    assert str(reading.gap).startswith("has an attachment, menu.pdf, that is damaged")


def test_files_within_files_end_at_a_limit() -> None:
    data = b"Subject: Core\n\nDeep."
    for _ in range(12):
        data = b"Content-Type: application/octet-stream; name=a.eml\n\n" + data
    assert "nested over 8 files deep" in str(reading_of("a.eml", data).gap)


@pytest.mark.parametrize("name", ["mail.mbox", "Inbox"])
def test_a_mailbox_is_cited_by_message_and_says_nothing_twice(name: str) -> None:
    first = letter("Lease", "Zoë <zoe@example.com>", "5 Mar 2024", "The deposit is £1200.\n\n>From May it rises.")
    reply = letter(
        "Re: Lease", "bo@example.com", "6 Mar 2024", "Agreed.\n\nOn 5 March, Zoë wrote:\n> The deposit\n> is £1200.\n"
    )
    locked = letter("Secret", "cy@example.com", "7 Mar 2024", "x")
    locked.set_type("application/pkcs7-mime")
    reading = reading_of(name, mailbox(first, locked, reply))
    assert [(b.text, b.speaker, b.date) for b in reading.blocks if not b.text.startswith("From:")] == [
        ("Lease (Zoë, 2024-03-05)", "Zoë", "2024-03-05"),
        ("The deposit is £1200.", "Zoë", "2024-03-05"),
        ("From May it rises.", "Zoë", "2024-03-05"),
        ("Re: Lease (bo@example.com, 2024-03-06)", "bo@example.com", "2024-03-06"),
        ("Agreed.", "bo@example.com", "2024-03-06"),
    ]
    assert (reading.properties.date, reading.properties.authors) == ("2024-03-06", ("Zoë", "bo@example.com"))
    assert "number 2, that is encrypted" in str(reading.gap)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("plain", "It is 55 now.\n\nOn 1 May 2024, Bo <bo@example.com> wrote:\n> It is 40.\n"),
        ("plain", "It is 55 now.\n-----Original Message-----\nFrom: Bo\nSent: 1 May 2024\n\nIt is 40.\n"),
        (
            "html",
            "<div>It is 55 now.</div><div>Am 1. Mai schrieb Bo:</div><blockquote type=cite>It is 40.</blockquote>",
        ),
        ("html", "<p>It is 55 now.<hr><p><b>From:</b> Bo<br><b>Sent:</b> 1 May<br><b>Subject:</b> Fee<p>It is 40."),
    ],
)
def test_quoted_mail_is_kept_apart_and_under_no_name(kind: str, body: str) -> None:
    blocks = read(f"From: Ana <ana@example.com>\nContent-Type: text/{kind}\n\n{body}".encode())
    assert [block.text for block in blocks[1:] if not block.part] == ["It is 55 now."]
    assert blocks[-1] == Block("It is 40.", part="Quoted earlier mail")


def test_an_answer_between_quotations_keeps_its_question() -> None:
    blocks = read(b"Subject: Re\n\n> Is Tuesday free?\nYes.\n\n> And the rest\n")
    assert [(block.text, bool(block.part)) for block in blocks[1:]] == [
        ("> Is Tuesday free?", False),
        ("Yes.", False),
        ("And the rest", True),
    ]


@pytest.mark.parametrize("name", ["a.msg", "stdin"])
def test_an_outlook_message_with_its_attachments(name: str) -> None:
    assert seen(name, outlook_file()) == [
        "Café wall",
        "From: Zoë <zoe@example.com> To: Cy <cy@example.com> Date: Tue, 05 Mar 2024 09:00:00 +0000",
        "See the quote.",
        "Attachment: quote.txt",
        "Attachment: quote.txt",
        "The wall costs 480.",
        "Earlier (Bo)",
        "From: Bo <bo@example.com>",
        "The gate is green.",
    ]


@pytest.mark.parametrize("charset", [b"us-ascii", b"x-unknown"])
def test_a_wrong_charset_does_not_lose_the_body(charset: bytes) -> None:
    assert read(b"Content-Type: text/plain; charset=" + charset + "\r\n\r\nCafé".encode()) == [Block("Café")]


@pytest.mark.parametrize(
    ("charset", "text", "encoding"),
    [
        ("iso-2022-jp", "東京です。", "iso2022_jp"),
        ("iso-8859-2", "późno", "iso8859_2"),
        ("iso-8859-1", "“€5”", "cp1252"),
        ("utf-8", "Το ενοίκιο είναι εννιακόσια ευρώ.", "cp1253"),
    ],
)
def test_a_charset_is_believed_where_it_fits(charset: str, text: str, encoding: str) -> None:
    assert read(f"Content-Type: text/plain; charset={charset}\n\n{text}".encode(encoding)) == [Block(text)]


@pytest.mark.parametrize("depth", [250, 3000])
def test_deep_nesting_is_refused(depth: int) -> None:
    with pytest.raises(UnreadableError, match="nested"):
        read(b"Content-Type: message/rfc822\n\n" * depth)
