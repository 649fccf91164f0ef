"""Index a folder and ask it a question from Python: ask.py FOLDER QUESTION"""

import sys

import rag_cli

folder, question = sys.argv[1:]
with rag_cli.Index.open(create=True) as index:
    for skip in index.add(folder).skipped:
        print(skip.path, skip.reason, file=sys.stderr)
    answer = index.ask(question)
print(answer.text or answer.reason)
for citation in answer.citations:
    print(f"[{citation.n}] {citation.passage.path.name}: {citation.quote}")
