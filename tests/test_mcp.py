"""`rag mcp` with the SDK's own client."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from rag_cli import Index
from rag_cli.serve.mcp import server_for
from tests.conftest import RAG, SMALL, write


def test_read_gives_indexed_text_in_pages_and_nothing_else(indexed):
    index = indexed({"long.md": "".join(f"# Part {n}\n\n" + f"Fact {n} is here. " * 20 + "\n\n" for n in range(30))})
    write("secret.txt", "The PIN is 1234.")
    write("docs/.hidden.md", "The PIN is 1234.")

    async def session():
        async with Client(server_for(index)) as client:
            first = (await client.call_tool("read", {"path": "docs/long.md"})).structured_content
            rest = (await client.call_tool("read", {"path": "docs/long.md", "start": first["next"]})).structured_content
            assert rest["next"] is None
            assert [c["text"] for c in first["chunks"] + rest["chunks"]] == [p.text for p in index.show("docs/long.md")]
            for path in (
                "secret.txt",
                "docs/../secret.txt",
                str(Path("secret.txt").resolve()),
                "docs/.hidden.md",
                "docs",
            ):
                refused = await client.call_tool("read", {"path": path})
                assert (refused.is_error, "is not in the index" in refused.content[0].text) == (True, True)
            write("docs/long.md", "The PIN is 9876.")
            changed = (await client.call_tool("read", {"path": "docs/long.md"})).structured_content
            assert [(chunk["text"], chunk["stale"]) for chunk in changed["chunks"]] == [("The PIN is 9876.", False)]
            write("docs/new.md", "The gate code is 4417.")
            assert "4417" in str((await client.call_tool("search", {"query": "gate"})).structured_content)
            write("docs/bad.pdf", "%PDF-1.7 and nothing else")
            assert "bad.pdf" in (await client.call_tool("search", {"query": "gate"})).structured_content["warnings"][0]
            assert "is empty" in (await client.call_tool("search", {"query": " "})).content[0].text

    asyncio.run(session())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not delete a file that is open")
def test_an_index_that_is_deleted_answers_no_more_and_one_that_is_made_again_does(indexed):
    index = indexed({"gate.md": "The gate code is 4417."})

    async def session():
        async with Client(server_for(index)) as client:

            async def found():
                return (await client.call_tool("search", {"query": "gate"})).content[0].text

            assert "is 4417" in await found()
            shutil.rmtree(".rag")
            assert "There is no index" in await found()
            with Index.open(create=True) as new:
                new.add(write("other/gate.md", "The gate code is 9052."))
            assert ["is 9052" in (text := await found()), "is 4417" in text] == [True, False]

    asyncio.run(session())


@pytest.mark.real
def test_the_command_serves_a_client_and_sees_updates(real, home):
    write("docs/gate.md", "The gate code is 4417.")
    real("index", "docs")
    command = StdioServerParameters(
        command=RAG, args=["mcp", "--index", str(Path(".rag").resolve())], env=os.environ | SMALL, cwd=home
    )

    async def session():
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
                ["search", "ask", "verify", "summarize", "extract", "read"], True
            )
            found, asked = await asyncio.gather(
                client.call_tool("search", {"query": "gate"}),
                client.call_tool("ask", {"question": "What is the gate code?"}),
            )
            assert "4417" in asked.structured_content["answer"]
            write("docs/gate.md", "The gate code is 9052.")
            real("index", "update")
            read = await client.call_tool("read", {"path": found.structured_content["hits"][0]["path"]})
            again = await client.call_tool("search", {"query": "gate"})
            for passages in (read.structured_content["chunks"], again.structured_content["hits"]):
                assert [passage["text"] for passage in passages] == ["The gate code is 9052."]

    asyncio.run(session())
