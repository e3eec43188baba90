"""Word files as their XML has them, and as LibreOffice lays them out."""

import io
import re
import zipfile
from xml.etree import ElementTree

from tests.export.engines import call, program

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def body(content):
    return ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml"))


def text_of(element):
    return "".join(part.text or "" for part in element.iter(f"{W}t"))


def paragraphs(content, style=None):
    every = body(content).iter(f"{W}p")
    return [
        text_of(each) for each in every if not style or each.find(f".//{W}pStyle").get(f"{W}val") == style
    ]


def tables(content):
    return [
        [[text_of(cell) for cell in row.iter(f"{W}tc")] for row in table.iter(f"{W}tr")]
        for table in body(content).iter(f"{W}tbl")
    ]


def laid_out(folder, *contents):
    """For each file, its words with their left and right ends, in points from the edge of the page."""
    paths = [folder / f"{place}.docx" for place in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    call(program("soffice"), profile, "--headless", "--convert-to", "pdf", "--outdir", folder, *paths)
    for path in paths:
        call(program("pdftotext"), "-bbox", path.with_suffix(".pdf"), path.with_suffix(".xml"))
    word = re.compile(r'<word xMin="(\S+)" yMin="\S+" xMax="(\S+)" yMax="\S+">([^<]*)<')
    found = (word.findall(path.with_suffix(".xml").read_text(encoding="utf-8")) for path in paths)
    return [[(text, float(left), float(right)) for left, right, text in words] for words in found]
