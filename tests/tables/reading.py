"""Reading a table back as plain Python values."""

from pactron.options.reading import ReadOptions
from pactron.tables.datasets import wanted_columns
from pactron.tables.for_training import open_training
from pactron.tables.reader import read_columns


def cells_of(column):
    return [None if gap else column.text(row) for row, gap in enumerate(column.missing)]


def contents(table):
    return {column.name: (column.kind, cells_of(column)) for column in table}


def read_typed(path, **options):
    files = open_training(path, None, ReadOptions(**options))
    return read_columns(files, wanted_columns(files))


def read_untyped(path, **options):
    """The header and the rows, cell for cell."""
    files = open_training(path, None, ReadOptions(**options))
    batches = (zip(*rows.columns.values(), strict=True) for rows in files.batches({}))
    return files.first.headings, [[cell or "" for cell in row] for batch in batches for row in batch]
