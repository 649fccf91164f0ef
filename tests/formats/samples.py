"""An ordinary file of each format, made here."""

import struct
from collections.abc import Mapping
from datetime import UTC, date, datetime
from email.message import EmailMessage

import docx
import openpyxl
import pptx
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from tests.formats.building import saved, zipped

Tree = Mapping[str, "bytes | Tree"]
_END = 0xFFFFFFFE
_NONE = 0xFFFFFFFF


def letter(subject: str, sender: str, day: str, body: str) -> EmailMessage:
    message = EmailMessage()
    message["Subject"], message["From"], message["Date"] = subject, sender, f"{day} 09:00:00 +0000"
    message.set_content(body)
    return message


def mailbox(*messages: EmailMessage) -> bytes:
    return b"".join(b"From nobody Mon Jan  1 09:00:00 2024\n" + message.as_bytes() + b"\n" for message in messages)


def signed(content: bytes) -> bytes:
    """The content inside its signature, as opaque S/MIME has it."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Ana")
    day = datetime(2024, 1, 1, tzinfo=UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day).sign(key, hashes.SHA256())
    builder = pkcs7.PKCS7SignatureBuilder().set_data(content).add_signer(certificate, key, hashes.SHA256())
    return builder.sign(Encoding.DER, [pkcs7.PKCS7Options.Binary])


def word_file(text: str) -> bytes:
    document = docx.Document()
    document.add_heading("Quote", 1)
    document.add_paragraph(text, "List Number")
    for cell, word in zip(document.add_table(2, 2)._cells, ["Item", "Cost", "Brick", "3"], strict=True):
        cell.text = word
    return saved(document)


def slides_file(text: str) -> bytes:
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", text
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    return saved(deck)


def sheet_file() -> bytes:
    book = openpyxl.Workbook()
    for row in (["Item", "Price", "Day", "Total"], ["Pump", 1200.5, date(2024, 3, 1), "=B2*2"], ["Valve"]):
        book.active.append(row)
    book.active["B2"].number_format = '"£"#,##0.00'
    book.active.merge_cells("B2:B3")
    return saved(book)


def open_document(kind: str, body: str, styles: str = "", **parts: str) -> bytes:
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    content = f"""<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    usual = {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "META-INF/manifest.xml": "<manifest/>"}
    return zipped(usual | {"content.xml": content} | parts)


def outlook_item(header: int, values: Mapping[int, str | bytes | int], data: bytes = b"", **storages: Tree) -> Tree:
    """A message, recipient or attachment. `header` is how many bytes come before its properties.

    A value in bytes is text in a code page.
    """
    streams = {(tag, 0x1F): text.encode("utf-16-le") for tag, text in values.items() if isinstance(text, str)}
    streams |= {(tag, 0x1E): text for tag, text in values.items() if isinstance(text, bytes)}
    streams |= {(0x3701, 0x102): data} if data else {}
    listing = b"".join(struct.pack("<HHIQ", kind, tag, 6, len(value)) for (tag, kind), value in streams.items())
    numbers = {tag: number for tag, number in values.items() if isinstance(number, int)}
    listing += b"".join(struct.pack("<HHIQ", 0x40 if n >> 32 else 3, tag, 6, n) for tag, n in numbers.items())
    named = {f"__substg1.0_{tag:04X}{kind:04X}": value for (tag, kind), value in streams.items()}
    return {"__properties_version1.0": bytes(header) + listing, **named, **storages}


def outlook_file() -> bytes:
    inner = outlook_item(24, {0x37: "Earlier", 0xC1A: "Bo", 0xC1F: "bo@example.com", 0x1000: "The gate is green."})
    parts = {
        "__recip_version1.0_#00000000": outlook_item(8, {0x3001: "Cy", 0x39FE: "cy@example.com"}),
        "__attach_version1.0_#00000000": outlook_item(8, {0x3707: "quote.txt"}, b"The wall costs 480."),
        "__attach_version1.0_#00000001": outlook_item(8, {}, **{"__substg1.0_3701000D": inner}),
    }
    headers = "From: Zoë <zoe@example.com>\r\nDate: Tue, 5 Mar 2024 09:00:00 +0000\r\n"
    return compound_file(outlook_item(32, {0x37: "Café wall", 0x7D: headers, 0x1000: "See the quote.\r\n"}, **parts))


def compound_file(tree: Tree) -> bytes:
    """The container of Outlook's files, for streams under 4 KB, which it packs in pieces of 64 bytes."""
    entries: list[bytes] = [b""]
    pieces, piece_links = bytearray(), []

    def entry(name: str, kind: int, sibling: int, child: int, start: int, size: int) -> bytes:
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _NONE, sibling, child, start, size
        return struct.pack("<64sHBBIII36xIQ", *fields)

    def chain(links: list[int], count: int) -> int:
        links += [*range(len(links) + 1, len(links) + count), _END]
        return len(links) - count

    def add(storage: Tree) -> int:
        last = _NONE
        for name, value in storage.items():
            if isinstance(value, bytes):
                pieces.extend(value + bytes(-len(value) % 64))
                entries.append(entry(name, 2, last, _NONE, chain(piece_links, -(-len(value) // 64)), len(value)))
            else:
                entries.append(entry(name, 1, last, add(value), 0, 0))
            last = len(entries) - 1
        return last

    def sectors(data: bytes, filler: bytes = b"\0") -> int:
        body.extend(data + filler * (-len(data) % 512))
        return chain(links, -(-len(data) // 512))

    body, links, top = bytearray(), [0xFFFFFFFD], add(tree)
    entries[0] = entry("Root Entry", 5, _NONE, top, sectors(bytes(pieces)), len(pieces))
    small, directory = sectors(struct.pack(f"<{len(piece_links)}I", *piece_links), b"\xff"), sectors(b"".join(entries))
    counts = 1, directory, 0, 4096, small, -(-len(piece_links) // 128), _END, 0, 0
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x9I", 62, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(links)}I", *links).ljust(512, b"\xff") + body
