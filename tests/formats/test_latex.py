from itertools import pairwise

import pytest

from rag_cli.errors import UnreadableError
from tests.formats.building import reading_of, records, seen

PAPER = r"""% A draft
\documentclass[a4paper]{article}
\usepackage[margin=1in]{geometry}
\newcommand{\nhives}{64}
\newcommand*\key[2][about]{#1 \textbf{#2}}
\newif\ifdraft
\title{Winter losses}
\author{Zo\"e Li\thanks{Oakby College} \and Bo Ng}
\date{5 March 2024}
\begin{document}
\maketitle
\section*{Method}\label{sec:method}
% It covered 40 hives.
It covered \key{\nhives} hives, % or so
or 8\% of all~\cite[p.~2]{li2020}.\ifdraft Check this. \fi

\begin{enumerate}
  \item Weigh.
  \item Feed.
\end{enumerate}
\begin{table}[h]\centering
\caption{Losses}
\begin{tabular}{lrr} \toprule
  & \multicolumn{2}{c}{Lost} \\ \cmidrule(lr){2-3}
  Town & 2022 & 2023 \\[2pt] \midrule
  Oakby & 3 & $\frac{1}{2}$ \\ \bottomrule
\end{tabular}
\end{table}
\begin{verbatim}
if a < b: # 5% {
  \nhives
\end{verbatim}
\end{document}
Cut text.
"""


@pytest.mark.parametrize("name", ["a.tex", "stdin"])
def test_a_paper_is_read_as_it_is_printed(name: str) -> None:
    reading = reading_of(name, PAPER)
    assert [(block.kind, block.text) for block in reading.blocks if not block.table] == [
        ("heading", "Winter losses"),
        ("text", "Zoë Li (Oakby College)"),
        ("text", "Bo Ng"),
        ("text", "5 March 2024"),
        ("heading", "Method"),
        ("text", "It covered about 64 hives, or 8% of all [li2020]."),
        ("item", "1. Weigh."),
        ("item", "2. Feed."),
        ("text", "Losses"),
        ("code", "if a < b: # 5% {\n  \\nhives"),
    ]
    assert records(reading.blocks) == [{"Town": "Oakby", "Lost 2022": "3", "Lost 2023": "1/2"}]
    found = reading.properties
    assert (found.title, found.authors, found.date) == ("Winter losses", ("Zoë Li", "Bo Ng"), "2024-03-05")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"It is \pounds\sout{40}55 for $10^{-3}$ of H$_2$O.", "It is £55 for 10^-3 of H2O."),
        (r"$1\frac{a+1}{b} \leq \sqrt{x} \times \alpha$", "1 (a+1)/b ≤ √(x) × α"),
        (r"``Stra\ss e'' --- caf\'e, Erd\H{o}s, \c ca, R\&D, 1--2", "“Straße” — café, Erdős, ça, R&D, 1–2"),
        (r"\texttt{a<b} \mbox{c} \verb|%\d| \url{http://a.org/~x_1%20}", r"a<b c %\d http://a.org/~x_1%20"),
        (r"\def\n{1}\n{} then \renewcommand{\n}{2}\let\m\n\def\n{3}\m", "1 then 2"),
        (r"\newenvironment{tip}[1]{Tip #1: }{!}\begin{tip}{A}rest\end{tip}", "Tip A: rest!"),
        (r"a\iffalse b\ifx c\fi d\else e\fi\begin{comment}f\end{comment}\iftrue g\else h\fi", "a e g"),
        (r"\newif\ifold\oldtrue\ifold 40\else 55\fi", "40"),
        (r"Our \model{} has \unknown{two}{parts}.", r"Our \model has two parts."),
        (r"\def\again{a\again}\again", "aaa"),
        (r"\section{One \label{x The rest stays.", "One x The rest stays."),
        (r"Dated \today\input{other}.", "Dated ."),
    ],
)
def test_how_source_is_printed(source: str, text: str) -> None:
    assert " ".join(seen("a.tex", source)) == text


def test_macros_that_grow_without_end_are_refused() -> None:
    source = "".join(rf"\def\m{one}{{" + rf"\m{other}" * 10 + "}" for one, other in pairwise("abcdefghijkl"))
    with pytest.raises(UnreadableError, match="grow without end"):
        reading_of("a.tex", source + r"\ma")
