"""What LaTeX's usual commands and environments do to the text, as HTML. pylatexenc knows the symbols and accents."""

import re

from rag_cli.formats.latex.macros import Macro

_HEADINGS = ("title", "part chapter", "section frametitle", "subsection", "subsubsection", "paragraph subparagraph")
_LAYOUT = """
    maketitle titlepage tableofcontents listoffigures listoftables appendix frontmatter mainmatter backmatter today
    centering raggedright raggedleft noindent indent vfill hline endhead endfirsthead endfoot endlastfoot tiny
    scriptsize footnotesize small normalsize large Large LARGE huge Huge selectfont normalfont bf it em tt sc rm sf
    sl cal bfseries itshape ttfamily scshape rmfamily sffamily mathbf mathit mathbb mathcal xspace protect relax
    sloppy pause makeatletter makeatother newblock nonumber notag limits displaystyle left right big Big bigg Bigg
    bigl bigr Bigl Bigr ( ) [ ] - / ! @
"""
# Each is: names, their signature, and what they become.
_COMMANDS = [
    *((names, "som", f"<h{n}>#2</h{n}>") for n, names in enumerate(_HEADINGS, 1)),
    ("author", "om", "<address>#2</address>"),
    ("and And AND", "", "</address><address>"),
    ("date subtitle caption", "som", "<p>#2<p>"),
    ("par newpage clearpage bigskip medskip smallskip", "", "<p>"),
    ("newline linebreak", "", "<br>"),
    ("item", "o", "<li>#1 "),
    ("bibitem", "om", "<p>[#2] "),
    ("verbatim", "m", "<pre>#1</pre>"),
    ("href", "mm", '<a href="#1">#2</a>'),
    ("footnote footnotetext thanks marginpar", "om", " (#2)"),
    ("cite citep citet citealp citeauthor parencite textcite autocite footcite", "soom", "[#3]"),
    ("ref eqref autoref cref Cref pageref nameref", "sm", "[#1]"),
    ("textsuperscript", "m", "<sup>#1</sup>"),
    ("textsubscript", "m", "<sub>#1</sub>"),
    ("sqrt", "om", "<sup>#1</sup>√(#2)"),
    ("SI qty", "omm", "#2 #3"),
    ("textcolor colorbox", "omm", "#3"),
    ("multirow resizebox", "somomo", ""),
    ("parbox raisebox scalebox rotatebox", "omm", "#3"),
    ("texorpdfstring replaced", "omm", "#2"),
    ("hyperref added makecell shortstack", "o", ""),
    ("operatorname", "s", ""),
    ("hspace", "sm", " "),
    ("quad qquad hfill , ; :", "", " "),
    ("LaTeX", "", "LaTeX"),
    ("TeX", "", "TeX"),
    ("pounds", "", "£"),
    ("euro", "", "€"),
    ("square Box", "", "☐"),
    ("boxtimes CheckedBox XBox", "", "☒"),
    # Struck text, notes in a draft, and layout.
    ("sout st xout cancel deleted todo phantom hphantom vphantom", "om", ""),
    ("label index nocite input include includegraphics vspace color cellcolor rowcolor cline", "som", ""),
    ("documentclass usepackage bibliography bibliographystyle pagestyle thispagestyle pagenumbering", "om", ""),
    ("setlength addtolength setcounter addtocounter rule fontsize markboth", "omm", ""),
    ("cmidrule", "opm", ""),
    ("addcontentsline definecolor", "mmm", ""),
    ("toprule midrule bottomrule addlinespace pagebreak footnotemark printbibliography", "o", ""),
    (_LAYOUT, "", ""),
]
# Each is: names, their signature, what opens them, and what closes them.
_ENVIRONMENTS = [
    ("itemize description compactitem", "o", "<ul>", "</ul>"),
    ("enumerate compactenum", "o", "<ol>", "</ol>"),
    ("abstract", "", "<h3>Abstract</h3>", "<p>"),
    ("thebibliography", "m", "<h3>References</h3>", "<p>"),
    ("frame", "og", "<h3>#2</h3>", "<p>"),
    ("figure figure* table table*", "o", "<p>", "<p>"),
    ("minipage subfigure wrapfigure multicols column", "omg", "<p>", "<p>"),
    ("tabular longtable", "om", "<table><tr>", "</table>"),
    ("tabular* tabularx tabulary", "mom", "<table><tr>", "</table>"),
    ("equation equation* align align* gather gather* multline eqnarray split aligned cases", "", " ", " "),
    ("array", "om", " ", " "),
    ("tikzpicture picture", "", "<template>", "</template>"),
]
HTML = "\0"
"""Opens a token that is HTML, and not the document's own text."""


def _macro(signature: str, template: str) -> Macro:
    return Macro(signature, [part if part[0] == "#" else HTML + part for part in re.split(r"(#\d)", template) if part])


COMMANDS = {f"\\{name}": _macro(*rest) for names, *rest in _COMMANDS for name in names.split()} | {
    f"\\{edge}{{{name}}}": macro
    for names, signature, opens, closes in _ENVIRONMENTS
    for name in names.split()
    for edge, macro in (("begin", _macro(signature, opens)), ("end", _macro("", closes)))
}
COMMANDS |= {"^": COMMANDS[r"\textsuperscript"], "_": COMMANDS[r"\textsubscript"]}
