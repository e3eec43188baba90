"""Microsoft SQL Server."""

from pactron.base.numbers import OrderedKind
from pactron.export.sql.dialect import Dialect


class SQLServer(Dialect):
    title = "SQL Server"
    oldest = "2017"
    character, joiner, string_prefix = "NCHAR", "+", "N"
    greatest = None
    double_type = "FLOAT"
    true, false = "1", "0"
    quotes = "[]"
    longest_name = 128
    most_digits = 30

    def name_key(self, name: str) -> str:
        return name.lower().rstrip(" ")

    def level(self, raw: str, folded: bool) -> str:
        text = f"CAST({raw} AS NVARCHAR(MAX))"
        return f"{f'LOWER(TRIM({text}))' if folded else text} COLLATE Latin1_General_100_BIN2"

    def moment(self, text: str, kind: OrderedKind) -> str:
        return f"CAST('{text}' AS {'DATE' if kind == 'date' else 'DATETIME2'})"

    def since_1970(self, raw: str, kind: OrderedKind) -> str:
        return f"DATEDIFF_BIG({'day' if kind == 'date' else 'second'}, '19700101', {raw})"

    def rounded(self, number: str) -> str:
        return f"CAST(ROUND({number}, 0) AS BIGINT)"
