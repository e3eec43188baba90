"""A document as one HTML file that needs nothing else."""

import base64
import hashlib

from markupsafe import Markup

from pactron import __version__
from pactron.documents.blocks import Chapter, Paper, Widget, flattened
from pactron.documents.html import as_html, asset, environment


def as_page(paper: Paper) -> str:
    scripts = [block.script for block in flattened(paper.document) if isinstance(block, Widget)]
    chapters = [block for block in paper.document if isinstance(block, Chapter) and block.heading]
    return (
        environment()
        .get_template("page.html")
        .render(
            paper=paper,
            version=__version__,
            style=asset("pactron.documents", "page.css"),
            contents=chapters if paper.lists_chapters else [],
            body=as_html(paper.document),
            scripts=list(map(Markup, scripts)),
            hashes=[base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts],
        )
    )
