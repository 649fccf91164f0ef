"""Whatever happens to the files and the derived indexes, an update ends equal to a clean build."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import rag_cli
from tests.conftest import contents, write
from tests.test_store import DAMAGE

NAMES = st.sampled_from(["a.md", "b.md", "c.txt", "sub/a.md", "sub/d e.md", "é.py"])
TEXTS = st.lists(
    st.sampled_from(
        ["# Gate\n\n", "The code is 4417.\n\n", "## Bins\n\n", "Bins go out on Friday. " * 30, "INC-2041\n"]
    ),
    max_size=4,
).map("".join)


class Folder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.docs, self.index = self.home / "docs", self.home / ".rag"
        write(self.docs / "keep.md", "Always here")
        with rag_cli.Index.open(self.index, create=True) as index:
            index.add(self.docs)

    def files(self):
        return sorted(path for path in self.docs.rglob("*.*") if path.name != "keep.md")

    @rule(name=NAMES, text=TEXTS)
    def add_or_edit(self, name, text):
        write(self.docs / name, text)

    @precondition(files)
    @rule(data=st.data(), name=NAMES, action=st.sampled_from(["rename", "copy", "delete"]))
    def move(self, data, name, action):
        source = data.draw(st.sampled_from(self.files()))
        content = source.read_bytes()
        if action != "copy":
            source.unlink()
        if action != "delete":
            write(self.docs / name, content)

    @rule(embed=st.booleans())
    def update(self, embed):
        with rag_cli.Index.open(self.index) as index:
            index.update(embed=embed)

    @rule(damage=st.sampled_from(sorted(DAMAGE)))
    def damage(self, damage):
        DAMAGE[damage](self.index)

    def teardown(self):
        self.update(embed=True)
        with rag_cli.Index.open(self.home / "clean", create=True) as clean:
            clean.add(self.docs)
        assert contents(self.index) == contents(self.home / "clean")
        shutil.rmtree(self.home)


def test_every_history_ends_equal_to_a_clean_build(fakes):
    run_state_machine_as_test(Folder, settings=settings(max_examples=30, stateful_step_count=20))
