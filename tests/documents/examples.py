"""One block of every kind, with chosen text in every place that takes text."""

from itertools import count

from pactron.documents.blocks import (
    Beside,
    Bullets,
    CardLine,
    Cards,
    CardText,
    Chapter,
    Chart,
    Claim,
    Figure,
    Group,
    Lines,
    Listing,
    Own,
    Paragraph,
    Section,
    Table,
    Tallies,
    Tally,
    VariantText,
    Widget,
)

HOSTILE = (
    "</pre></p><script>window.broken=1</script>",
    '"><img src=x onerror="window.broken=1">',
    "two\nlines\x1b[31m\u202e",
    "{{ 7*7 }} <!-- &amp;",
    "**b** _i_ ~~s~~ `c` ``` [a](b) ![a](b) <a@b.c> $x$",
    "a | b \\| c",
    "# a #",
    "- 1. > a",
)


def every_block(text):
    """The blocks, and the texts that a reader must find in them. Each text is `text` and its own number."""
    texts, numbers = [], count(100)

    def new():
        texts.append(f"{text}{next(numbers)}")
        return texts[-1]

    def line(**fields):
        return CardLine(new(), (Own(new()), " <i>is</i>, ", Own(new())), **fields)

    def card(**fields):
        return CardText(new(), "unshown", new(), (line(**fields),))

    blocks = [
        Lines((new(), new())),
        Paragraph(new(), new() + " "),
        Bullets(new(), (new(), new())),
        Table((new(), new()), [(new(), Figure(new(), new()))], (1,)),
        Section(new(), (new(),), (new(), new()), ((new(), new()),)),
        Cards(new(), (card(column="age", rows=new()),), new(), (new(),), (new(),)),
        Tallies(new(), (Tally(new(), "unshown", (line(),), 2, new()),), new()),
        Claim(True, new(), new(), (new(),), (new(),)),
        Listing(new(), (new(),), ((new(),),), new()),
        Listing(new(), (new(),), ((new(),),), "", (VariantText("without " + new(), (card(),)),)),
        Group((Paragraph(new()), Paragraph(new()))),
        Chapter("last", new(), (Paragraph(new()),)),
        Beside((Paragraph(new()), Paragraph(new()))),
        Chart("plain", text, lambda figure: figure.text(0.1, 0.5, "A figure"), inches=(1, 0.5)),
        Widget("", ""),
    ]
    return blocks, texts
