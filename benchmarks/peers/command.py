"""The command line that the peers share: index FOLDER, search QUESTION, ask QUESTION, or --batch on stdin.

PEER_INDEX names the index folder, and PEER_GGUF the generator's file.
"""

import os
import sys
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
ANSWER_TOKENS = 64
CORES = os.cpu_count()


def run(index, searcher, asker):
    verb, argument = sys.argv[1:]
    folder = Path(os.environ["PEER_INDEX"])
    if verb == "index":
        folder.mkdir(exist_ok=True)
        index(Path(argument), folder)
        return
    reply = searcher(folder) if verb == "search" else asker(folder, os.environ["PEER_GGUF"])
    for question in sys.stdin if argument == "--batch" else [argument]:
        print(reply(question.strip()), flush=True)
