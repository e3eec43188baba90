"""Running an export for real: in gcc, in the databases and in onnxruntime."""

import importlib
import math
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from decimal import Decimal
from fractions import Fraction
from itertools import chain

import numpy as np
import pytest

from pactron.base.numbers import ordered_text, plain, unshifted
from pactron.core.columns import fold
from pactron.core.conditions import InLevels, leaves_on
from tests.export.models import Answer, answer_of, exported_as, row_count

STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
SANITIZE = ("-fsanitize=undefined", "-fno-sanitize-recover=all")
DIALECTS = ("sqlite", "duckdb", "postgresql")


def absent(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or absent(f"{name} is not installed")


def module(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return absent(f"the Python package {name} is not installed")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def run_c(folder, source, **options):
    (folder / "main.c").write_text(source, encoding="utf-8")
    call(program("gcc"), *STRICT, *SANITIZE, folder / "main.c", "-o", folder / "main")
    return call(folder / "main", **options)


def run_on_avr(folder, headers, fails):
    """Whether the expression `fails` is false on a simulated ATmega328P, and the bytes of flash and RAM."""
    main = f"""#include <avr/io.h>\n#include <avr/sleep.h>
    static void put(char c) {{ while (!(UCSR0A & 1 << UDRE0)) {{}} UDR0 = c; }}
    int main(void) {{
        UCSR0B = 1 << TXEN0;
        for (const char *c = {fails} ? "failed\\n" : "passed\\n"; *c; c++) put(*c);
        sleep_mode();
        return 0;
    }}\n"""
    source, linked = folder / "main.c", folder / "main.elf"
    source.write_text(headers + main, "utf-8")
    call(program("avr-gcc"), "-mmcu=atmega328p", *STRICT, "-Os", source, "-o", linked)
    flash, data, zeroed = map(int, call("avr-size", linked).splitlines()[1].split()[:3])
    command = [program("simavr"), "-m", "atmega328p", "-f", "16000000", linked]
    ran = subprocess.run(command, capture_output=True, timeout=60)
    return b"passed" in ran.stdout + ran.stderr, flash, data + zeroed


class Header:
    """A header as a caller reads it: its members, constants and comments."""

    def __init__(self, model, name, **options):
        self.model, self.name = model, name
        self.text = exported_as(model, "c", name=name, **options)
        self.prose = " ".join(self.text.replace("*", "").split())
        self.constants = {
            macro: int(value) - bool(less)
            for macro, value, less in re.findall(r"^#define (\w+) \(?(-?\d+)( - 1)?", self.text, re.M)
        }
        present = {"risk": model.curve, "credit_score": model.credit_scale, "zone": model.zones}
        present["total"] = len(model.cards) == 1
        self.readings = [each for each, has in present.items() if has]
        stated = re.search(r"within[\s*]+(\d+)[\s*]+of[\s*]+pactron", self.text)
        self.risk_error = int(stated[1]) / 10_000 if stated else 0
        body = self.text.split("typedef struct {\n")[1].split(f"}} {name}_input;")[0]
        self.members = re.findall(r"^    (\w+) (\w+);", body, re.M)
        self.described = re.findall(r"/\*(.*?)\*/\n    \w+ (\w+);", body, re.S)

    def constants_under(self, title):
        block = self.text.split(f"/* {title} */\n")[1].split("\n\n")[0]
        return [self.constants[macro] for macro in re.findall(r"^#define (\w+)", block, re.M)]

    def rows(self, cells):
        """The members of each row, in order."""
        rows = [[] for _ in range(row_count(cells))]
        for spec, (remark, member) in zip(self.model.columns, self.described, strict=True):
            convert = self._converter(spec, remark, member)
            for row, cell in zip(rows, cells[spec.name], strict=True):
                row += convert(cell)
        return [row or [0] for row in rows]

    def _converter(self, spec, remark, member):
        if spec.kind == "yesno":
            return lambda cell: [int(cell != "no"), int(cell is None)]
        if spec.kind == "text":
            missing, other, *codes = self.constants_under(f"The values of in.{member}.")
            key = fold if spec.spelling.folded else str
            named = (
                leaf.levels for leaf in leaves_on(self.model.cards, spec.name) if isinstance(leaf, InLevels)
            )
            levels = dict.fromkeys(map(key, chain(spec.levels, *named)))
            code_of = dict(zip(levels, codes, strict=True))
            return lambda cell: [missing if cell is None else code_of.get(key(cell), other)]
        if step := re.search(r"whole[\s*]+steps[\s*]+of[\s*]+([\d.]+),", remark):
            scale, (low, high) = (
                1 / Fraction(step[1]),
                self.constants_under(f"The valid range of in.{member}."),
            )
        else:
            scale, low, high = self.constants_under(f"The scale and valid range of in.{member}.")

        def fixed(cell):
            if cell is None:
                return [high, 1]  # The value beside a raised flag must not count.
            scaled = Fraction(cell) * scale
            assert scaled.denominator == 1 or re.search("UP|DOWN|ODD", remark)
            down = "DOWN" in remark or ("ODD" in remark and math.floor(scaled) % 2)
            whole = math.floor(scaled) if down else math.ceil(scaled)
            if not low <= whole <= high and "pass the nearer end" not in " ".join(
                remark.replace("*", "").split()
            ):
                return [whole, 0]  # A special code.
            return [min(max(whole, low), high), 0]

        return fixed

    def is_clamped(self, row):
        """Whether a number is at an end of its type. The header cannot tell that from a long code."""
        kinds = (kind.removesuffix("_t") for kind, _ in self.members)
        cells = zip(kinds, row, [*row[1:], 0], strict=True)
        return any(
            kind != "bool" and not missing and cell and abs(cell) >= np.iinfo(kind).max
            for kind, cell, missing in cells
        )

    def driver(self):
        """A function that reads a count and that many rows, and prints a line for each."""
        name, macro = self.name, self.name.upper()
        reads = "".join(f"in.{member} = ({kind})next();" for kind, member in self.members)
        single = len(self.model.cards) == 1
        kind = re.search(rf"static inline (\w+) {name}_score(_1)?\(", self.text)[1]
        readings = "".join(f'printf("%lld ", (long long){name}_{each}(&in));' for each in self.readings)
        return f"""
static void run_{name}(void) {{
    for (long long rows = next(); rows; rows--) {{
        {name}_input in; {kind} scores[{macro}_CARDS];
        {reads}
        {f"scores[0] = {name}_score(&in);" if single else f"{name}_scores(&in, scores);"}
        for (int card = 0; card < {macro}_CARDS; card++) printf("%lld ", (long long)scores[card]);
        {readings}
        printf("%d x", {name}_unfamiliar(&in));
        for (const char *c = {name}_label({name}_predict(&in)); *c; c++) printf("%02x", (unsigned char)*c);
        puts("");
    }}
}}"""

    def answer(self, line, row):
        *scores, odd, label = line.split()
        digits = len(str(self.constants[f"{self.name.upper()}_SCORE_SCALE"])) - 1
        classes = self.model.target.classes
        spelled = bytes.fromhex(label[1:]).decode()
        mixed = len(set(map(type, classes))) > 1
        label = spelled if mixed else {str(label): label for label in classes}[spelled]
        numbers, cards = list(map(int, scores)), len(self.model.cards)
        meanings = {
            "risk": lambda number: number / self.constants[f"{self.name.upper()}_RISK_SCALE"],
            "credit_score": lambda number: unshifted(number, digits),
            "total": lambda number: unshifted(number, digits),
            "zone": lambda number: self.model.zones[number].name,
        }
        readings = {
            each: meanings[each](number) for each, number in zip(self.readings, numbers[cards:], strict=True)
        }
        odd = None if odd == "1" and "is flagged" in self.prose and self.is_clamped(row) else odd == "1"
        return Answer(tuple(unshifted(score, digits) for score in numbers[:cards]), label, odd, readings)


def c_answers(folder, jobs):
    """For each pair of a `Header` and its rows, the answers. One program holds all the headers."""
    source = [
        "#include <stdio.h>",
        *(header.text for header, _ in jobs),
        'static long long next(void) { long long n; return scanf("%lld", &n) == 1 ? n : 0; }',
        *(header.driver() for header, _ in jobs),
        f"int main(void) {{ {' '.join(f'run_{header.name}();' for header, _ in jobs)} return 0; }}\n",
    ]
    numbers = (n for _, rows in jobs for n in (len(rows), *(cell for row in rows for cell in row)))
    lines = iter(run_c(folder, "\n".join(source), input=" ".join(map(str, numbers))).splitlines())
    return [[header.answer(next(lines), row) for row in rows] for header, rows in jobs]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A connection whose tables vanish with it."""

    TYPES = {  # noqa: RUF012
        "number": "DOUBLE PRECISION",
        "text": "TEXT",
        "yesno": "BOOLEAN",
        "date": "DATE",
        "datetime": "TIMESTAMP",
    }

    def __init__(self, dialect):
        self.dialect = dialect
        if dialect == "sqlite":
            self.connection = sqlite3.connect(":memory:")
        elif dialect == "duckdb":
            settings = {"threads": 1, "autoinstall_known_extensions": False}
            self.connection = module("duckdb").connect(config=settings)
        else:
            server = os.environ.get("PACTRON_TEST_POSTGRES") or absent(
                "PACTRON_TEST_POSTGRES names no server; run the tests under .ci/postgres"
            )
            self.connection = module("psycopg").connect(server, autocommit=True)
            self.connection.execute("SET search_path = pg_temp")

    def execute(self, sql):
        return self.connection.execute(sql)

    def load(self, types, columns, table="data"):
        """`types` and `columns` are by name. A column `id` numbers the rows."""
        self.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        fields = "".join(f", {quoted(name)} {kind}" for name, kind in types.items())
        self.execute(f"CREATE TEMPORARY TABLE {quoted(table)} (id INTEGER{fields})")
        rows = list(zip(range(row_count(columns)), *columns.values(), strict=True))
        if self.dialect == "sqlite":
            self.connection.executemany(
                f"INSERT INTO {quoted(table)} VALUES ({','.join('?' * len(rows[0]))})", rows
            )
            return
        literals = (
            ",".join("NULL" if c is None else "'" + str(c).replace("'", "''") + "'" for c in row)
            for row in rows
        )
        self.execute(f"INSERT INTO {quoted(table)} VALUES ({'),('.join(literals)})")

    def load_cells(self, model, cells, *, as_text=False, number=None):
        """In ordinary column types, or as a plain CSV import gives: all text, with '' for missing."""
        types = {**self.TYPES, **({"number": number} if number else {})}
        self.load(
            {spec.name: "TEXT" if as_text else types[spec.kind] for spec in model.columns},
            {
                spec.name: [self._stored(spec, cell, as_text, number) for cell in cells[spec.name]]
                for spec in model.columns
            },
        )

    def _stored(self, spec, cell, as_text, number):
        if cell is None:
            return "" if as_text else None
        if spec.kind == "number":
            return plain(cell) if as_text or number not in (None, "REAL") else float(cell)
        if spec.kind == "yesno":
            return cell.title() if as_text else cell == "yes"
        return cell if spec.kind == "text" else ordered_text(cell, spec.kind)

    def rows(self, model, **options):
        rows = self.execute(exported_as(model, "sql", dialect=self.dialect, **options)).fetchall()
        # The other two must keep the rows in order; PostgreSQL does not even store them so.
        return sorted(rows, key=lambda row: row[0]) if self.dialect == "postgresql" else rows

    def answers(self, model, **options):
        options = {"mark_unfamiliar": True, **options}
        return self.answers_of(model, exported_as(model, "sql", dialect=self.dialect, **options))

    def answers_of(self, model, query):
        result = self.execute(query)
        rows = [
            dict(zip((column[0] for column in result.description), row, strict=True))
            for row in result.fetchall()
        ]
        return [answer_of(model, row) for row in sorted(rows, key=lambda row: row["id"])]

    def scores(self, model, **options):
        return [row[-2] for row in self.rows(model, **options)]


class MySQL(Database):
    TYPES = {**Database.TYPES, "datetime": "DATETIME"}  # noqa: RUF012

    def __init__(self, socket):
        self.dialect = "mysql"
        self.connection = module("pymysql").connect(unix_socket=str(socket), user="root", autocommit=True)
        self.execute("CREATE DATABASE IF NOT EXISTS pactron CHARACTER SET utf8mb4")
        self.execute("USE pactron")

    def execute(self, sql):
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor

    def answers(self, model, **options):
        # No name can end in white space here.
        return super().answers(model, columns={name: name.rstrip() for name in model.features}, **options)

    def load(self, types, columns, table="data"):
        fields = "".join(f", `{name.rstrip().replace('`', '``')}` {kind}" for name, kind in types.items())
        self.execute(f"DROP TEMPORARY TABLE IF EXISTS {table}")
        self.execute(f"CREATE TEMPORARY TABLE {table} (id INTEGER{fields}) ENGINE = MyISAM")
        rows = list(zip(range(row_count(columns)), *columns.values(), strict=True))
        self.connection.cursor().executemany(
            f"INSERT INTO {table} VALUES ({','.join(['%s'] * len(rows[0]))})", rows
        )


def database(dialect):
    opened = Database(dialect)
    with closing(opened.connection):
        yield opened


def onnx_session(model, **options):
    onnx, runtime = module("onnx"), module("onnxruntime")
    content = exported_as(model, "onnx", **options)
    onnx.checker.check_model(content, full_check=True)
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    return runtime.InferenceSession(content, settings, providers=["CPUExecutionProvider"])


def onnx_feed(session, model, cells):
    kinds = {spec.name: spec.kind for spec in model.columns}
    feed = {}
    for port in session.get_inputs():
        column = cells.get(port.name, [Decimal(0)] * row_count(cells))
        if kinds.get(port.name) == "text":
            feed[port.name] = np.array([cell or "" for cell in column], dtype=object)
        else:
            numbers = [{None: math.nan, "yes": 1, "no": 0}.get(cell, cell) for cell in column]
            feed[port.name] = np.array(numbers, np.float32 if port.type == "tensor(float)" else np.float64)
    return feed


def onnx_answers(model, cells, **options):
    session = onnx_session(model, mark_unfamiliar=True, **options)
    feed = onnx_feed(session, model, cells)
    names = [port.name for port in session.get_outputs()]
    rows = zip(*(result.tolist() for result in session.run(None, feed)), strict=True)
    return [answer_of(model, dict(zip(names, row, strict=True))) for row in rows]
