from rag_cli.formats import rst
from rag_cli.formats.source import Source
from rag_cli.text.visible import block_text
from tests.formats.building import assert_verbatim, records

GUIDE = """\
=====
Guide
=====

Setup
-----
Run this::

    make

    make test

- one
  more
- two

.. code-block:: sh

   ls

====  =====
Part  Stock
====  =====
Bolt  400
Nut   90
====  =====

+------+-------+
| Part | Note  |
+======+=======+
| Pin  | short |
|      | steel |
+------+-------+

Use
---
"""


def test_code_is_read_without_its_directive():
    [block] = rst.read(Source(b".. code-block:: sh\n   :linenos:\n\n   if x:\n       ls\n", "a.rst")).blocks
    assert block_text(block) == "if x:\n    ls"


def test_structure_and_lines() -> None:
    blocks = rst.read(Source(GUIDE.encode(), "a.rst")).blocks
    assert_verbatim(blocks, GUIDE)
    assert [(block.kind, block.level, block.line) for block in blocks if not block.table] == [
        ("heading", 1, 1), ("heading", 2, 5), ("text", 0, 7), ("code", 0, 9),
        ("item", 0, 13), ("item", 0, 15), ("code", 0, 17), ("heading", 2, 35),
    ]  # fmt: skip
    assert records(blocks) == [
        {"Part": "Bolt", "Stock": "400"},
        {"Part": "Nut", "Stock": "90"},
        {"Part": "Pin", "Note": "short steel"},
    ]
