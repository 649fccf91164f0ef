import random

import pytest

from rag_cli.errors import UnreadableError
from rag_cli.formats.source import decode

FRENCH = "Le dîner coûte 25 £ à Londres, soit 29 € à Paris. C’est très cher, même près de la forêt."
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю. Москва является столицей России."
GREEK = "Το ενοίκιο είναι εννιακόσια ευρώ τον μήνα."
JAPANESE = "東京は日本の首都です。今日は天気がとても良いので、公園へ散歩に行きました。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(FRENCH, name) for name in ("cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32")],
        *[(RUSSIAN, name) for name in ("cp1251", "koi8_r")],
        *[(JAPANESE, name) for name in ("cp932", "euc_jp")],
        *[(text, "cp1252") for text in ("Café", "Price: £5", "São Paulo, João", "Temp 20°C", "Søren;Århus")],
        *[
            (text, "cp1252")
            for text in ("item,price\nPump,£120\n", "Item,Price (£)", "Café,£3", "Add ½ cup and ¼ tsp.")
        ],
        *[(text, "cp1252") for text in ("Area 50m² at 20°", "Volume 3 m³", "x² + y²", "Size ¾", "¥500", "«Oui»")],
        (f"{GREEK} £5, 50 m²", "cp1253"),
        ("Kira ödemesi £500, değişiklik için onay şarttır.", "cp1254"),
        ("Buto plotas 50 m², nuoma mokama mėnesio pradžioje, ačiū.", "cp1257"),
        ("原始提交 '%s' 包含已經捨棄的合併標籤 '%s'，使用 --edit 代替 --graft", "big5"),
        (GREEK, "cp1253"),
        ("Değişiklik için onay şarttır.", "cp1254"),
        ("שכר הדירה משולם בתחילת כל חודש.", "cp1255"),
        ("يدفع الإيجار في بداية كل شهر.", "cp1256"),
        ("Nuoma mokama kiekvieno mėnesio pradžioje, ačiū už supratimą.", "cp1257"),
        ("ค่าเช่าต้องชำระทุกต้นเดือน", "cp874"),
        ("房租应在每月第一天支付。3个月前通知，谢谢合作。", "gb18030"),
        ("房租應在每月第一天支付，謝謝合作。", "big5"),
        ("임대료는 매월 첫째 날에 지불해야 합니다.", "cp949"),
        ("Nájemné se platí každý měsíc předem, děkujeme.", "cp1250"),
        ("Łódź leży w środku Polski.", "cp1250"),
        ("GIF89a is a format", "utf-8"),
        ("Właściwie to już późno, więc pójdę do domu.", "cp1250"),
        ("name,price\nCafé,£3\nCrème brûlée,€5\n", "utf-8"),
        ("é\x1b[31m\x01\x02\x03", "utf-8"),
        ("╔═╗║│┼ ∑∫√ 😀😀 ¤¤§§", "utf-8"),
        ('<meta charset="windows-1252"> un café au lait', "utf-8"),
        ("", "utf-8"),
    ],
)
def test_common_encodings_are_told_apart(text: str, encoding: str) -> None:
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(("end", "encoding"), [("£950", "cp1252"), (GREEK, "cp1253"), (FRENCH, "utf-16")])
def test_an_encoding_may_show_only_at_the_end(end: str, encoding: str) -> None:
    text = "1,2020-01-01,3.5,AB\n" * 20_000 + end
    assert decode(text.encode(encoding))[-200:] == text[-200:]


@pytest.mark.parametrize("shop", ["TESCO", "CAFÉ NERO", "Caffè Nero"])
@pytest.mark.parametrize("sign", ["£", "-£", "£-"])
def test_a_bank_statement_keeps_its_pounds(shop: str, sign: str) -> None:
    rows = (f"{n % 28 + 1:02}/03/2024,{'SALARY' if n % 5 else shop},{sign}{n * 7}.50\n" for n in range(200))
    text = "Date,Description,Amount\n" + "".join(rows)
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("text", ["Café", FRENCH, RUSSIAN, JAPANESE])
@pytest.mark.parametrize("stray", [" £5", "\nIt’s so."])
def test_a_stray_byte_does_not_garble_utf8(text: str, stray: str) -> None:
    assert decode(text.encode() + stray.encode("cp1252")) == text + stray


def test_every_line_end_becomes_a_line_feed() -> None:
    assert decode(b"a\r\nb\rc\n") == "a\nb\nc\n"


@pytest.mark.parametrize("size", [200, 5000])
def test_random_bytes_are_refused(size: int) -> None:
    with pytest.raises(UnreadableError, match="--encoding"):
        decode(random.Random(size).randbytes(size))


def test_a_named_encoding_is_used_outright() -> None:
    assert decode("Ωμέγα".encode("cp1253"), "cp1253") == "Ωμέγα"
    with pytest.raises(UnreadableError, match="is not text in utf-8"):
        decode(b"Caf\xe9", "utf-8")
