#!/bin/sh
# A question a line in, CSV out: table.sh < questions.txt > answers.csv
echo question,answer,source
rag ask --batch --short --json | jq -r '[.question, .answer, .citations[0].path] | @csv'
