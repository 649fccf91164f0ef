"""Saved passwords and private keys stay out of the index, and so does the old text of a file that is now locked."""

import base64
import csv
import io
import json
import struct
from dataclasses import replace
from pathlib import Path

import openpyxl
import pypdf
import pytest
import yaml

from rag_cli import formats
from rag_cli.formats import passwords
from rag_cli.formats.source import SecretError
from rag_cli.ingest import survey
from tests.formats.building import reading_of, saved, seen, zipped
from tests.formats.samples import compound_file, letter, mailbox, open_document, word_file
from tests.formats.test_screen import CERTIFICATE, KEY

SECRET, URL = "fake-Quokka-7", "https://shop.example/"
HEADERS = {
    "Chrome": "name,url,username,password,note",
    "Firefox": "url,username,password,httpRealm,formActionOrigin,guid,timeCreated",
    "Safari": "Title,URL,Username,Password,Notes,OTPAuth",
    "Bitwarden": "folder,favorite,type,name,notes,fields,reprompt,login_uri,login_username,login_password,login_totp",
    "LastPass": "url,username,password,totp,extra,name,grouping,fav",
    "KeePass": "Account,Login Name,Password,Web Site,Comments",
    "KeePassXC": "Group,Title,Username,Password,URL,Notes,TOTP,Icon,Last Modified,Created",
    "Dashlane": "username,username2,username3,title,password,note,url,category,otpSecret",
    "Proton Pass": "type,name,url,email,username,password,note,totp,createTime,modifyTime,vault",
    "RoboForm": "Name,Url,MatchUrl,Login,Pwd,Note,Folder",
    "German": "Titel,Benutzername,Passwort",
    "Italian": "Titolo,Nome utente,Password,Sito",
}


def rows_under(header: str) -> list[list[str]]:
    names = header.split(",")
    row = [SECRET if name.lower().endswith(("password", "passwort", "pwd")) else "Shop" for name in names]
    return [names, [cell.replace(SECRET, "") for cell in row], row, [*row[:-1], f"{row[-1]}\n\nPIN, {SECRET}"]]


def separated(rows: list[list[str]], mark: str = ",", **options) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=mark, **options).writerows(rows)
    return text.getvalue()


def workbook(*sheets: list[list[str]]) -> bytes:
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return saved(book)


SAVED_AS = {
    "a.csv": separated,
    "quoted.csv": lambda rows: separated(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "upper.csv": lambda rows: separated(rows, ";").upper(),
    "a.tsv": lambda rows: separated(rows, "\t").encode("utf-16"),
    "a.txt": separated,
    "tabs.txt": lambda rows: separated(rows, "\t").encode("utf-16"),
    "a.csv.bak": lambda rows: separated(rows, ";", quoting=csv.QUOTE_ALL),
    "a.md": separated,
    "a.xlsx": workbook,
    "one-column.xlsx": lambda rows: workbook([[",".join(row)] for row in rows[:3]]),
}
EXPORT = separated(rows_under(HEADERS["Chrome"]))
KEEPER = [["", "Shop", "kim@example.com", SECRET, URL, "", ""], ["Work", "Wiki", "kim", SECRET, "", "Old", ""]]
FIELDS = [{"value": "kim", "designation": "username"}, {"value": SECRET, "id": "", "designation": "password"}]
LINES = f"Website name: Shop\nWebsite URL: {URL}\nLogin: kim\nPassword: {SECRET}\nComment:\n\n---\n\n"
CARD = {"cardholderName": "Kim", "number": "4111111111111111", "expYear": "2030", "code": "123"}
ZOHO = ["Shop", "", URL, f"SecretType:Web Account\nUser Name:kim\nPassword:{SECRET}\n", ""]
LOGIN = {"username": "kim", "password": SECRET, "url": URL}
RECORDS = {
    "with-notes.txt": f"Websites\n\n{LINES * 2}Notes\n\n" + "Name: Safe\nText: It is behind the clock.\n\n" * 20,
    "fields.xml": '<?xml version="1.0"?><database><card title="Shop"><field name="Login" type="login">kim</field>'
    f'<field name="Password" type="password">{SECRET}</field></card></database>',
    "attributes.xml": f'<Logins>\n<Login Name="al" Password="{SECRET}"/></Logins>',
    "values.xml": "<vault>" + f'<a><f name="user" value="kim"/><f name="password" value="{SECRET}"/></a>' * 2,
    "psono.json": json.dumps({"items": [{f"website_password_{name}": value for name, value in LOGIN.items()}]}),
    "zoho.csv": separated([["Secret Name", "Description", "Secret URL", "SecretData", "Notes"], ZOHO]),
    "one.yaml": yaml.dump([LOGIN]),
    "two.yaml": "# Mine\n" + yaml.dump({"logins": [LOGIN, dict(LOGIN)]}, sort_keys=False),
    "yaml.txt": yaml.dump([LOGIN], sort_keys=False),
    "cards.json": json.dumps({"items": [{"type": 3, "name": "Visa", "card": CARD}]}, indent=2),
    "notes.json": json.dumps({"items": [{"type": 2, "name": "Safe", "notes": SECRET, "secureNote": {"type": 0}}]}),
    "payments.csv": "type,account_name,cc_number,code,expiration_year\npayment_card,Kim,4111111111111111,123,2030",
    "accessKeys.csv": f"Access key ID,Secret access key\nAKIAFAKE,{SECRET}",
    "bitwarden.json": json.dumps({"items": [{"login": {"uris": [], "username": "kim", "password": SECRET}}]}, indent=2),
    "proton.txt": json.dumps({"vaults": {"a": {"items": [{"content": {"itemEmail": "kim", "password": SECRET}}]}}}),
    "keeper.json": json.dumps({"records": [{"login": "kim", "password": SECRET}]}).encode("utf-16"),
    "enpass.json": json.dumps({"items": [{"title": "Shop", "fields": [{"type": "password", "value": SECRET}]}]}),
    "export.data": json.dumps({"accounts": [{"loginFields": FIELDS}]}),
    "cut-short.json": json.dumps([{"url": URL, "password": SECRET}] * 2)[:-20],
    "a.jsonl": f"{json.dumps({'url': URL, 'password': SECRET})}\n" * 2,
    "keepass2.xml": '<?xml version="1.0"?><KeePassFile><Entry><String><Key>Password</Key>\n'
    f'<Value ProtectInMemory="True">{SECRET}</Value></String><String><Key>UserName</Key><Value>kim</Value>',
    "keepass1.xml": f'<?xml version="1.0"?><pwentry><username>kim</username><password>{SECRET}</password></pwentry>',
    "kaspersky.txt": f"Website URL: {URL}\nLogin: kim\nPassword: {SECRET}\nComment:\n\n---\n\n" * 2,
    "keeper.csv": separated(KEEPER),
    "keeper.txt": separated(KEEPER),
    "keeper.xlsx": workbook(KEEPER),
}


def assert_refused(name: str, data: str | bytes) -> None:
    with pytest.raises(SecretError, match=r"^holds saved passwords, and those are never indexed\.$"):
        reading_of(name, data)


@pytest.mark.parametrize("program", HEADERS)
def test_a_table_of_logins_is_refused_however_it_is_saved(program: str) -> None:
    for name, save in SAVED_AS.items():
        assert_refused(name, save(rows_under(HEADERS[program])))


@pytest.mark.parametrize("name", RECORDS)
def test_a_list_of_logins_is_refused(name: str) -> None:
    assert_refused(name, RECORDS[name])


def mail_with(name: str, data: str, disposition: str = "attachment") -> bytes:
    mail = letter("Logins", "a@example.com", "5 Mar 2024", "The rest stays.")
    mail.add_attachment(data, filename=name, disposition=disposition)
    return mail.as_bytes()


def wrapped(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


PART, SEED = "fakeQuokka7" * 4, "FAKEQUOKKA234567"
JWK = {"kty": "EC", "crv": "P-256", "x": "fakePublic" * 4, "kid": "The rest stays."}
KUBECONFIG = {"clusters": [{"name": "The rest stays."}], "contexts": [], "kind": "Config"}
AMONG_OTHER_TEXT = {
    "a.md": f"# Home\n\n| Site | Login | Password |\n|---|---|---|\n| Shop | kim | {SECRET} |\n\nThe rest stays.",
    "titled.csv": f"The rest stays.\n\n{EXPORT}",
    "titled.txt": f"My logins\n\n{EXPORT}\nThe rest stays.",
    "a.xlsx": workbook(rows_under(HEADERS["Safari"]), [["The rest stays."]]),
    "a.eml": mail_with("Passwords.csv", EXPORT),
    "unnamed.eml": mail_with("export", EXPORT),
    "inline.eml": mail_with("export.txt", RECORDS["bitwarden.json"], "inline"),
    "pasted.eml": letter("Logins", "a@example.com", "5 Mar 2024", f"The rest stays.\n\n{EXPORT}").as_bytes(),
    "key.jwk": json.dumps(JWK | {"d": PART}),
    "set.json": json.dumps({"keys": [JWK, {"kty": "oct", "k": PART}, {"kty": "RSA", "p": PART, "qi": PART}]}, indent=1),
    "jwk.yaml": yaml.dump(JWK | {"d": PART}),
    "quoted.json": json.dumps({"key": json.dumps(JWK | {"d": PART})}),
    "config": yaml.dump(KUBECONFIG | {"users": [{"user": {"client-key-data": PART}}]}),
    "token.yaml": yaml.dump(KUBECONFIG | {"users": [{"user": {"token": SECRET, "password": f"a!{SECRET}"}}]}),
    "kube.json": json.dumps(KUBECONFIG | {"users": [{"user": {"refresh-token": PART}}]}),
    "aegis.json": json.dumps({"entries": [{"type": "totp", "name": "The rest stays.", "info": {"secret": SEED}}]}),
    "codes.txt": f"The rest stays.\n\notpauth://totp/Shop:kim?issuer=Shop&secret={SEED.lower()}",
    "moved.txt": f"The rest stays.\n\notpauth-migration://offline?data={PART}%3D",
    "gcloud.json": json.dumps(
        {"client_id": "The rest stays.", "client_secret": f"d-{PART}", "refresh_token": f"1//0-{PART}"}
    ),
    "credentials": f"# The rest stays.\n[default]\naws_secret_access_key = {PART}",
    "age.txt": f"# The rest stays.\nAGE-SECRET-KEY-1{PART.upper()}",
    "wg0.conf": f"# The rest stays.\n[Interface]\nPrivateKey = {'fakeQuokka' * 4}AAA=\nPresharedKey=/{PART}=",
    "wallet.json": json.dumps({"name": "The rest stays.", "privateKey": PART}),
}


@pytest.mark.parametrize("name", AMONG_OTHER_TEXT)
def test_a_secret_is_cut_out_of_other_text_and_reported(name: str) -> None:
    reading = reading_of(name, AMONG_OTHER_TEXT[name])
    assert "quokka" not in repr(reading).lower()
    assert any("The rest stays." in block.text for block in reading.blocks)
    assert "holds saved passwords" in str(reading.gap) or "holds a private key" in str(reading.gap)


@pytest.mark.parametrize(
    "inner", [KEY, CERTIFICATE + KEY, json.dumps({"private_key": KEY}), AMONG_OTHER_TEXT["config"]]
)
def test_a_key_in_base64_is_cut_out_and_a_certificate_stays(inner: str) -> None:
    text = f"kind: Secret\ndata:\n  tls.key: {wrapped(inner)}\n  tls.crt: {wrapped(CERTIFICATE)}"
    assert [block.text for block in reading_of("a.yaml", text).blocks] == [
        text.replace(wrapped(inner), "[private key left out]")
    ]
    folded = "tls.key: |\n  " + base64.encodebytes(inner.encode()).decode().replace("\n", "\n  ")
    assert len("".join(seen("a.yaml", folded))) < 60


HARMLESS = {
    "note.txt": "The Wi-Fi password is on the fridge.\n\nLogin: kim\nPassword: ask Bo",
    "prose.txt": "Enter your name, username, password, and so on.\nThen wait, look, and listen.",
    "bookmarks.csv": f"name,url,notes\nShop,{URL},Reset the password",
    "audit.csv": "username,password last changed,password expires\nkim,2024-03-01,2025-03-01",
    "policy.csv": "Site,Login,Password\nWiki,Required,Yes\nShop,Optional,No",
    "events.csv": "who,event,method\nkim,login,password\nbo,login,passkey",
    "events.log": "2024-03-01,login,password\n2024-03-02,login,passkey",
    "contacts.csv": f"Leeds,Kim,kim@example.com,0113 496 0000,{URL},Plumber",
    "template.csv": f"url,username,password\n{URL},<name>,<password>\n{URL},kim,********\n{URL},kim,",
    "import.md": f"Use this form:\n\n```\nurl,username,password\n{URL},kim,hunter2\n```",
    "schema.json": json.dumps({"allOf": [{"properties": {"username": {}, "password": {"type": "string"}}}]}),
    "api.json": json.dumps({"servers": [{"url": URL}], "example": {"username": "kim", "password": "hunter2"}}),
    "servers.json": json.dumps([{"user": "app", "password": "${DB_PASSWORD}"}, {"user": "a", "password": "changeme"}]),
    "form.json": json.dumps([{"name": "password", "type": "password", "value": ""}]),
    "settings.xml": '<?xml version="1.0"?><a><username>kim</username><password>${env.PASSWORD}</password></a>',
    "maven.xml": '<?xml version="1.0"?><settings><servers><server><username>kim</username>'
    f"<password>{SECRET}</password></server></servers></settings>",
    "settings.yaml": yaml.dump({"servers": [LOGIN]}),
    "compose.yaml": yaml.dump({"db": LOGIN, "cache": dict(LOGIN)}),
    "wifi.txt": f"Login: kim\nPassword: {SECRET}\n\nThe router is in the hall.",
    "bullets.md": f"- Login: kim\n- Password: {SECRET}",
    "client.json": json.dumps({"ClientSecret": "1234567890" * 3}),
    "models.py": "class A:\n    name: str\n    password: str\n\nclass B:\n    name: str\n    password: str",
    "labels.json": json.dumps([{"username": "Name", "forgot_password": "Forgot it?"}]),
    "support.csv": "Prodotto,Password,Prezzo\nRouter,Obbligatoria,40\nModem,Si cambia ogni mese,30",
    "statement.csv": "Date,Card number,Code,Amount\n2024-03-01,4111-****-****-1111,123,9.50",
    "tls.yaml": "privateKey: /etc/ssl/private/server2024.key\nsecretKey: shop-database-login-v2",
    "oauth.py": "client_secret = GOOGLE_OAUTH2_CLIENT_SECRET\nrefresh_token = oauth2ClientCredentials.token",
    "aws.md": "Set `aws_secret_access_key = fakeQuokka7fakeQuokka7EXAMPLEKEY`.",
    "public.json": json.dumps({"keys": [JWK, {"kty": "RSA", "n": PART, "e": "AQAB"}]}),
    "jwk.md": 'A key is `{"kty": "EC", "d": "<private part>"}`, or `"d": "..."`.',
    "jwk.js": 'const key = {\n  kty: "EC",\n  d: privateExponent,\n};',
    "kube.yaml": yaml.dump(KUBECONFIG | {"users": [{"client-key-data": "REDACTED", "token": "YOUR_TOKEN"}]}),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_speaks_of_secrets_is_whole(name: str) -> None:
    reading = reading_of(name, HARMLESS[name])
    assert reading.gap is None
    assert " ".join(block.text for block in reading.blocks).split() == HARMLESS[name].split()


def test_a_secret_is_reported_beside_another_gap() -> None:
    gap = reading_of("a.xlsx", workbook([["Sum", "=1+1"]], rows_under(HEADERS["Chrome"]))).gap
    assert ("never calculated" in str(gap), "It holds saved passwords" in str(gap)) == (True, True)


def locked_pdf() -> bytes:
    writer, data = pypdf.PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 100)
    writer.encrypt("fake", algorithm="AES-128")
    writer.write(data)
    return data.getvalue()


def locked_zip() -> bytes:
    data = bytearray(zipped({"inner.docx": "x"}))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


def encrypted_mail():
    mail = letter("Lease", "a@example.com", "5 Mar 2024", "")
    mail.set_content(b"x", maintype="application", subtype="pkcs7-mime")
    return mail


OFFICE = compound_file({"EncryptionInfo": b"x", "EncryptedPackage": b"x"})
FILEPASS = struct.pack("<4H12x", 0x809, 16, 0x600, 5) + struct.pack("<5H", 0x2F, 6, 1, 1, 1) + struct.pack("<2H", 10, 0)
LOCKED = {
    "a.pdf": locked_pdf(),
    **{f"a.{suffix}": OFFICE for suffix in ("docx", "pptx", "xlsx", "doc")},
    "zipped.docx": locked_zip(),
    **{
        f"a.{suffix}": open_document("text", "", **{"META-INF/manifest.xml": "<encryption-data/>"})
        for suffix in ("odt", "ods")
    },
    "old.doc": compound_file({"WordDocument": struct.pack("<6H", 0xA5EC, 193, 0, 0, 0, 0x100)}),
    "old.ppt": compound_file({"PowerPoint Document": b"x", "Current User": struct.pack("<12xI", 0xF3D1C4DF)}),
    "old.xls": compound_file({"Workbook": FILEPASS}),
    "a.epub": zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
            "META-INF/encryption.xml": '<encryption><CipherReference URI="a.html"/></encryption>',
            "a.opf": '<package><item id="a" href="a.html"/><itemref idref="a"/></package>',
        }
    ),
    "a.eml": encrypted_mail().as_bytes(),
    "a.mbox": mailbox(encrypted_mail()),
    "vim.txt": b"VimCrypt~03!" + bytes(range(256)),
}


@pytest.mark.parametrize("name", LOCKED)
def test_a_locked_file_is_refused_as_a_secret(name: str) -> None:
    def read() -> None:
        formats.screen(name, LOCKED[name])
        reading_of(name, LOCKED[name])

    with pytest.raises(SecretError, match=r"needs a password|is encrypted"):
        read()


def test_a_file_that_is_replaced_by_a_locked_copy_is_forgotten(indexed) -> None:
    index = indexed({"a.docx": word_file("The rent is 950."), "b.txt": "Beta"})
    next(Path().rglob("a.docx")).write_bytes(OFFICE)
    assert (index.update().removed, [document.path.name for document in index.documents()]) == (1, ["b.txt"])


def test_an_export_that_an_older_reader_indexed_is_dropped(indexed, monkeypatch) -> None:
    with monkeypatch.context() as patch:
        patch.setattr(passwords, "without_passwords", lambda reading: reading)
        patch.setattr(survey, "format_of", lambda name: replace(formats.format_of(name), version=2))
        index = indexed({"a.csv": EXPORT, "b.txt": "Beta"})
        assert len(index.documents()) == 2
    assert (index.update().removed, [document.path.name for document in index.documents()]) == (1, ["b.txt"])
