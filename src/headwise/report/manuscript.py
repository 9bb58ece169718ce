"""The method and the results for a paper: as Word, and as LaTeX with BibTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Pt

from headwise.files import replacing, write_text
from headwise.report import tables
from headwise.report.findings import accuracy_sentences
from headwise.report.latex import joined, latex_table, latex_text
from headwise.report.method import method_paragraphs
from headwise.report.numbers import Table
from headwise.report.outline import Figure, Section
from headwise.report.results import Results
from headwise.report.works import Work, works_to_cite

PIXELS_AN_INCH, PAGE_INCHES, TALLEST_INCHES = 200, 6, 7.5
_PREAMBLE = r"""% Compile with: pdflatex results; bibtex results; pdflatex results; pdflatex results
% For Hangul and other scripts, use xelatex and name a font that has them.
\documentclass{article}
\ifdefined\Umathchar\usepackage{fontspec}\else\usepackage[T1]{fontenc}\usepackage{lmodern}\fi
\usepackage{booktabs,graphicx}
\sloppy
\begin{document}"""


class Heading(NamedTuple):
    level: int
    text: str


Part = Heading | Figure | Table | str


def _parts(results: Results, sections: list[Section]) -> Iterator[Part]:
    yield Heading(1, "Method")
    yield from (f"{heading}. {text}" for heading, text in method_paragraphs(results))
    for section in sections:
        yield Heading(1, section.name or "Results")
        yield from accuracy_sentences(results) if not section.name else ()
        for block in section.blocks:
            finding = block.finding
            yield Heading(2, finding.title)
            told = [*finding.omnibus, *finding.effects, *finding.remarks]
            yield from filter(None, map(" ".join, (told, finding.other, finding.doubts)))
            yield from block.figures
            yield from finding.tables
            for name in (name for name in block.fits if results.fits[name].status == "ok"):
                for table in tables.fit_tables(results.fits[name]):
                    table.caption = f"{name}: {table.caption}"
                    yield table
        yield from section.figures
        yield from section.leading_means


def write_manuscript(results: Results, sections: list[Section], files: list[Path]) -> None:
    (latex, bibtex, word), title = files, results.plan.title
    parts, works = list(_parts(results, sections)), works_to_cite(method_paragraphs(results))
    body = [text for part in parts for text in _as_latex(part)]
    start = [_PREAMBLE, rf"\title{{{latex_text(title)}}}\author{{}}\date{{}}\maketitle"]
    end = [
        r"\clearpage\nocite{*}\bibliographystyle{plain}\bibliography{references}",
        r"\end{document}",
    ]
    write_text(joined([*start, *body, *end]), latex)
    write_text("\n\n".join(own.bibtex() for own in works) + "\n", bibtex)
    with replacing(word) as scratch:
        _as_word(title, parts, works).save(str(scratch))


def _caption(figure: Figure) -> str:
    return f"{figure.title}. {figure.caption}" if figure.title else figure.caption


def _as_latex(part: Part) -> Iterator[str]:
    if isinstance(part, Heading):
        yield rf"\{'sub' * (part.level - 1)}section{{{latex_text(part.text)}}}"
    elif isinstance(part, Table):
        yield from latex_table(part, part.caption)
    elif isinstance(part, Figure):
        width = min(part.pixels / PIXELS_AN_INCH / 4.8, 1)
        size = rf"width={width:.2f}\linewidth,height=0.72\textheight,keepaspectratio"
        yield (
            f"\\begin{{figure}}[htbp]\n\\centering\n"
            f"\\includegraphics[{size}]{{\\detokenize{{../figures/{part.name}.pdf}}}}\n"
            f"\\caption{{{latex_text(_caption(part))}}}\n\\end{{figure}}"
        )
    else:
        yield latex_text(part)


def _xml(text: str) -> str:
    return re.sub("[\x00-\x1f\ufffe\uffff]", " ", text)


def _as_word(title: str, parts: list[Part], works: list[Work]) -> Document:
    document, count = docx.Document(), 0
    properties = document.core_properties
    properties.title, properties.author, properties.comments = _xml(title)[:255], "", ""
    cells = document.styles.add_style("Table text", WD_STYLE_TYPE.PARAGRAPH)
    cells.font.size, cells.paragraph_format.space_after = Pt(8), Pt(0)
    document.add_heading(_xml(title), 0)
    for part in [*parts, Heading(1, "References"), *map(str, works)]:
        if isinstance(part, Heading):
            document.add_heading(_xml(part.text), part.level)
        elif isinstance(part, Table):
            caption = document.add_paragraph(
                _xml(f"Table {(count := count + 1)}. {part.caption}"), "Caption"
            )
            caption.paragraph_format.keep_with_next = True
            _word_table(document, part, cells.style_id)
        elif isinstance(part, Figure):
            width = Inches(min(part.pixels / PIXELS_AN_INCH, PAGE_INCHES))
            picture = document.add_picture(str(part.file), width)
            if (over := picture.height / Inches(TALLEST_INCHES)) > 1:
                picture.width, picture.height = int(width / over), Inches(TALLEST_INCHES)
            document.paragraphs[-1].paragraph_format.keep_with_next = True
            document.add_paragraph(_xml(f"Figure {part.number}. {_caption(part)}"), "Caption")
        else:
            document.add_paragraph(_xml(part))
    return document


def _word_table(document: Document, table: Table, style: str) -> None:
    shown, rows = range(table.numeric.stop), [table.header, *table.rows]
    made = document.add_table(len(rows), len(shown), "Light Shading")
    letters = [min(max(len(row[column]) for row in rows), 24) + 4 for column in shown]
    widths = [Inches(PAGE_INCHES * own / sum(letters)) for own in letters]
    for column, width in zip(made.columns, widths, strict=True):
        column.width = width
    for row, texts in zip(made.rows, rows, strict=True):
        for column, cell in enumerate(row.cells):
            paragraph, cell.width = cell.paragraphs[0], widths[column]
            paragraph.add_run(_xml(texts[column]))
            paragraph._p.style = style  # by name, it would search all styles for every cell
            if column in table.numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph()
