#!/bin/sh
# The answer, and where to check it: sources.sh "How much is the rent?"
rag ask --json -- "$1" | jq -r '
  .answer // "Not in your documents.",
  (.citations[] | "  \(.path) " + if .page then "page \(.page)" else "line \(.quote_lines[0])" end)'
