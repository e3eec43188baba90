"""A file's format, known by its first bytes."""

import re

from pactron.core.errors import DataError
from pactron.tables.formats.sources import Source
from pactron.tables.options import Format

SPSS_PORTABLE = rb".{0,200}SPSS PORT FILE"
SAS_TRANSPORT = rb"HEADER RECORD\*{7}LIB"
_BINARY_TABLES: dict[bytes, Format] = {
    rb"PK\x03\x04": "xlsx",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"PAR1.*\x00": "parquet",
    rb"\$FL[23].*\x00|" + SPSS_PORTABLE: "spss",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "stata",
    rb"\x00{12}\xc2\xea\x81\x60|" + SAS_TRANSPORT: "sas",
}
_OTHER_FILES = {
    rb"%PDF-": "a PDF file",
    rb"SQLite format 3": "an SQLite database",
    rb".{8}DUCK.*\x00": "a DuckDB database",
    rb".{4}Standard (?:Jet|ACE) DB": "an Access database",
    rb"ARROW1|FEA1.*\x00": "an Arrow or Feather file",
    rb"Obj\x01": "an Avro file",
    rb"ORC.{0,64}\x00": "an ORC file",
    rb"RD[ABX]\d\n|[BX]\n\x00\x00\x00": "an R data file",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file",
    rb"\x00{12}\xc2\xea\x81\x63": "a SAS catalog",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x89HDF|CDF[\x01\x02\x05]": "an HDF5 or NetCDF file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar *\x00": "a 7z, RAR or tar archive",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*": "an image",
    rb"\x7fELF|MZ.\x00.\x00\x00": "a program",
    rb"(?:\xef\xbb\xbf)?\s*<\?xml": "an XML file",
    rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype|html|table[ >]|meta )": "a web page",
}
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
_JSON = re.compile(r'(?:\s*+(?://|```).*+)*+\s*+(?:\[\s*+)?\{\s*+["}]')
# A label, then pairs such as 3:0.5, of which the first may come after rows that are all zeros.
_LIBSVM = re.compile(
    r"(?:\s*+(?:#.*+|[-+]?[\d.]++ *+\n))*+\s*+"
    r"[-+]?[\d.][-+\d.,eE]*+(?:[ \t]++(?:\d++|qid):[-+\w.]++)++\s*?[#\n]"
)
# Rows that count 1, 2 are pairs, even if they could be times of day or the labels are words.
_DENSE_LIBSVM = re.compile(r"(?:\s*+\S++[ \t]++1:[-+\d.eE]++[ \t]++2:.*+){2,}+\s*+\S*+[ \t]*+(?:1.*+)?\s*+")
_NOT_A_TIME = re.compile(r"(?<![\d:])(?!\d\d?:[0-5]\d\s)\d+:[-+\w.]+\s")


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
    if _DENSE_LIBSVM.fullmatch(head) or (_LIBSVM.match(head.rstrip(":") + "\n") and _NOT_A_TIME.search(head)):
        return "libsvm"
    return "jsonl" if _JSON.match(head) else "csv"


def not_a_table(
    source: Source, what: str = "a binary file, or text that is damaged by zero bytes"
) -> DataError:
    return DataError(f"{source.name} is {what}; save the table as CSV, xlsx or Parquet.")
