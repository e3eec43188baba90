"""The sizes at which the reader refuses, and those that it works in."""

COLUMNS = 100_000
CELL_BYTES = 2**20
LINE_BYTES = 16 * 2**20
LEVELS = 100_000
CLASSES = 50

# A compressed file may always unpack to UNPACKED_BYTES, and beyond that to UNPACKED_RATIO times its size.
UNPACKED_BYTES = 256 * 2**20
UNPACKED_RATIO = 100
PARQUET_CELLS_PER_BYTE = 1_000
TEXT_RATIO = 1_000  # Of all cells, where the file holds a repeated text once.
# A library that holds a file whole may always take HELD_BYTES of memory, or HELD_RATIO times the file's size.
HELD_BYTES = 512 * 2**20
HELD_RATIO = 200
SHEET_CELLS = 20_000_000
WHOLE_JSON_BYTES = 256 * 2**20

# Before a fit reads WIDE_COLUMNS or more, PREVIEW_COLUMNS show whether it has far too many candidates.
WIDE_COLUMNS = 5_000
PREVIEW_COLUMNS = 100

FIRST_BLOCK_BYTES = 2**18
BLOCK_BYTES = 8 * 2**20
BATCH_CELLS = 4_000_000
MEMORY_BYTES = 256 * 2**20  # Of typed columns; the rest goes to a temporary file.


def megabytes(size: int) -> str:
    return f"{size // 2**20:,} MB"
