"""MySQL and MariaDB."""

from pactron.base.numbers import OrderedKind
from pactron.export.sql.dialect import Dialect


class MySQL(Dialect):
    title = "MySQL"
    oldest = "8.0.17 (or MariaDB 10.4)"
    greatest = "GREATEST"
    double_type, integer_type = "DOUBLE", "SIGNED"
    quotes = "``"
    longest_name = 64
    most_digits = 30

    def name_key(self, name: str) -> str:
        return name.lower()

    def imported(self, heading: str) -> str:
        return heading.rstrip()  # No name can end in a space.

    def string(self, text: str) -> str:
        # What a backslash means depends on the server's mode, and || is "or".
        if text.isprintable() and "\\" not in text:
            return super().string(text)
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def level(self, raw: str, folded: bool) -> str:
        # The usual collations ignore letter case, accents and closing spaces.
        text = f"CONVERT({raw} USING utf8mb4)"
        return f"CAST({f'LOWER(TRIM({text}))' if folded else text} AS BINARY)"

    def since_1970(self, raw: str, kind: OrderedKind) -> str:
        if kind == "date":
            return f"DATEDIFF({raw}, '1970-01-01')"
        return f"TIMESTAMPDIFF(SECOND, '1970-01-01', {raw})"
