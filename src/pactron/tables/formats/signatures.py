"""A file's format, known by its first bytes."""

import re

from pactron.core.errors import DataError
from pactron.tables.formats.sources import Source
from pactron.tables.options import Format

_BINARY_TABLES: dict[bytes, Format] = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "xlsx",
    rb"PAR1.*\x00": "parquet",
}
_OTHER_FILES = {
    rb"%PDF-": "a PDF file",
    rb"SQLite format 3": "an SQLite database",
    rb"ARROW1": "an Arrow file",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"<\?xml": "an XML file",
    rb"<(?i:!doctype|html)": "a web page",
}
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
_JSON = re.compile(r'(?:\s*+(?://|```).*+)*+\s*+(?:\[\s*+)?\{\s*+["}]')


def guess_format(source: Source) -> Format:
    for signature, found in _BINARY_TABLES.items():
        if re.match(signature, source.head, re.DOTALL):
            return found
    for signature, what in _OTHER_FILES.items():
        if re.match(signature, source.head, re.DOTALL):
            raise not_a_table(source, what)
    head = source.head.replace(b"\0", b"").replace(b"\r", b"\n").decode("ascii", "ignore")
    if _ARFF.match(head):
        return "arff"
    return "jsonl" if _JSON.match(head) else "csv"


def not_a_table(
    source: Source, what: str = "a binary file or a damaged one: it holds zero bytes"
) -> DataError:
    return DataError(f"{source.name} is {what}; save the table as CSV, xlsx or Parquet.")
