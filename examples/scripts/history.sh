#!/bin/sh
# Ask the current repository's history, with no index: history.sh "Why was the cache removed?"
git log --format='%s.%n%b' | rag ask --from - -- "$1"
