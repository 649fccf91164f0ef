from base64 import encodebytes
from email.message import EmailMessage

import pytest

from rag_cli.blocks import Block
from rag_cli.errors import UnreadableError
from rag_cli.formats.mail import message as mail
from rag_cli.formats.source import Source
from tests.formats.building import reading_of, seen
from tests.formats.samples import compound_file, letter, mailbox, outlook_file, outlook_item, signed, word_file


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
        ("windows-874", "ค่าเช่า", "cp874"),
        ("gb2312", "朱镕基", "gbk"),
        ("utf-8", "Το ενοίκιο είναι εννιακόσια ευρώ.", "cp1253"),
    ],
)
def test_a_charset_is_believed_where_it_fits(charset: str, text: str, encoding: str) -> None:
    assert read(f"Content-Type: text/plain; charset={charset}\n\n{text}".encode(encoding)) == [Block(text)]


@pytest.mark.parametrize("depth", [250, 3000])
def test_deep_nesting_is_refused(depth: int) -> None:
    with pytest.raises(UnreadableError, match="nested"):
        read(b"Content-Type: message/rfc822\n\n" * depth)


@pytest.mark.parametrize(
    "header",
    [
        "To: bo@",
        "To: Unlisted-recipients:; (no To-header on input)",
        "Cc: .Bo <bo@example.com>, :;, <@>",
        'To: "Bo <bo@example.com>',
        "To: bo at example.com",
        "Date: Tuesday, the 99th",
        "Date: 5 Mar 99999999999999999999 09:00:00 +0000",
    ],
)
def test_an_odd_header_is_kept_as_it_is_written(header: str) -> None:
    mail = f"From: Patel, Dana <dana@example.com>\n{header}\nSubject: Roof\n\nIt costs 90."
    assert [(block.text, block.speaker) for block in read(mail.encode())] == [
        ("Roof", "Patel, Dana"),
        (f"From: Patel, Dana <dana@example.com>\n{header}", "Patel, Dana"),
        ("It costs 90.", "Patel, Dana"),
    ]


@pytest.mark.parametrize(
    "header",
    [
        "X-Note: a line\nthat was not folded",
        "Content-Disposition: inline; filename*",
        "Content-Type: text/plain; charset*",
        "Content-Type: multipart/mixed; boundary=lost",
        "Keywords: =?utf-7?q?+2AA-?=",
    ],
)
def test_a_broken_header_does_not_lose_the_body(header: str) -> None:
    mail = f"Subject: Roof\n{header}\nContent-Transfer-Encoding: base64\n\n".encode() + encodebytes(b"It costs 90.")
    assert seen("a.eml", mail) == ["Roof", "It costs 90."]


def test_a_part_that_cannot_be_read_is_named_and_costs_nothing_else() -> None:
    message = letter("Roof", "ana@example.com", "5 Mar 2024", "It costs 90.")
    message.add_attachment("<div>" * 6000, subtype="html", disposition="inline")
    message.add_attachment("The wall costs 80.", filename="wall.txt")
    reading = reading_of("a.eml", message.as_bytes())
    assert {"It costs 90.", "The wall costs 80."} <= {block.text for block in reading.blocks}
    assert str(reading.gap).startswith("has a part that is nested")


@pytest.mark.parametrize(
    ("header", "is_read"),
    [
        ("X-Mozilla-Status: 0009", False),
        ("X-Mozilla-Status2: 00200000", False),
        ("X-Status: AD", False),
        ("X-Mozilla-Status: 0011", True),
        ("X-Mozilla-Status: none", True),
        ("X-Status: Delivered", True),
    ],
)
def test_mail_that_is_marked_deleted_is_left_out(header: str, is_read: bool) -> None:
    marked = letter("Old", "bo@example.com", "6 Mar 2024", "It is 40.")
    marked.add_header(*header.split(": "))
    reading = reading_of("Inbox", mailbox(letter("New", "ana@example.com", "5 Mar 2024", "It is 55."), marked))
    assert [block.text for block in reading.blocks if "It is" in block.text] == ["It is 55.", *["It is 40."] * is_read]
    assert reading.properties.date == ("2024-03-06" if is_read else "2024-03-05")


SIGNED_TEXT = b"Content-Type: text/html\r\n\r\n<p>It costs 90.</p>"


@pytest.mark.parametrize("kind", ["pkcs7-mime; smime-type=signed-data; name=smime.p7m", "x-pkcs7-mime"])
def test_the_body_inside_a_signature_is_read(kind: str) -> None:
    head = f"Subject: Roof\nContent-Type: application/{kind}\nContent-Transfer-Encoding: base64\n\n".encode()
    assert seen("a.eml", head + encodebytes(signed(SIGNED_TEXT))) == ["Roof", "It costs 90."]


def test_a_signature_that_is_cut_short_is_named() -> None:
    with pytest.raises(UnreadableError, match="signed text cannot be read"):
        read(b"Content-Type: application/pkcs7-mime; smime-type=signed-data\n\n" + signed(SIGNED_TEXT)[:40])


@pytest.mark.parametrize("wrap", [signed, bytes])
def test_a_signed_outlook_message(wrap) -> None:
    parts = {"__attach_version1.0_#00000000": outlook_item(8, {0x3707: "smime.p7m"}, wrap(SIGNED_TEXT))}
    assert seen("a.msg", compound_file(outlook_item(32, {0x37: "Roof"}, **parts))) == ["Roof", "It costs 90."]


@pytest.mark.parametrize(
    ("pages", "encoding", "text"),
    [
        ({0x3FFD: 874}, "cp874", "ค่าเช่า"),
        ({0x3FFD: 932, 0x3FDE: 50220}, "cp932", "髙橋①"),
        ({0x3FDE: 50220}, "cp932", "東京"),
        ({0x3FFD: 936}, "gbk", "朱镕基"),
        ({0x3FFD: 950}, "cp950", "租金"),
        ({0x3FDE: 20866}, "cp1251", "Аренда"),
        ({0x3FFD: 709, 0x3FDE: 12345}, "utf-8", "Café"),
    ],
)
def test_an_outlook_message_in_a_code_page(pages: dict[int, int], encoding: str, text: str) -> None:
    data = text.encode(encoding)
    parts = {
        "__recip_version1.0_#00000000": outlook_item(8, {0x3001: data, 0xC15: 2}),
        "__attach_version1.0_#00000000": outlook_item(8, {0x3707: data + b".bin"}, b"\0\0"),
    }
    item = outlook_item(32, {0x37: data, 0x1000: data + b"\0", 0x39: 133541028000000000, **pages}, **parts)
    envelope = f"Cc: {text} Date: Tue, 05 Mar 2024 09:00:00 +0000"
    assert seen("a.msg", compound_file(item)) == [text, envelope, text, f"Attachment: {text}.bin"]
