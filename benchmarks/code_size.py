"""Bytes of flash that a five-term model takes on a Cortex-M0 and an AVR, beside m2cgen's linear model.

Needs arm-none-eabi-gcc and avr-gcc with their C libraries, and the Python package m2cgen. Each program
is one function from inputs to class, linked with whatever it calls. The cards and m2cgen's logistic
regression each use all of the first five columns of scikit-learn's breast cancer table.
"""

import argparse
import re
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CHIPS = {
    "Cortex-M0": ("arm-none-eabi", "-mcpu=cortex-m0", "-mthumb"),
    "AVR": ("avr", "-mmcu=atmega328p"),
}
_STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
_FLOAT_ROUTINE = re.compile(r"__aeabi_(c?[df]|u?[il]2[df])|^__.*[sd]f|^__fp_")


@dataclass(frozen=True)
class Build:
    """`size` counts code and constants, and `ram` what a program holds there from its start.

    `calls` are the routines that came from the compiler's libraries.
    """

    size: int
    ram: int
    calls: tuple[str, ...]

    @property
    def float_calls(self) -> list[str]:
        return [name for name in self.calls if _FLOAT_ROUTINE.search(name)]


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(source: str, chip: str, options: Sequence[str] = _STRICT) -> Build:
    """Compile and link `source`, keeping only its function `classify` and what that needs."""
    tools, *flags = CHIPS[chip]
    with tempfile.TemporaryDirectory() as folder:
        code, unit, linked = (Path(folder, name) for name in ("model.c", "model.o", "model.elf"))
        code.write_text(source, encoding="utf-8")
        _run(f"{tools}-gcc", *flags, *options, "-Os", "-ffunction-sections", "-c", code, "-o", unit)
        _run(f"{tools}-gcc", *flags, "-nostartfiles", "-Wl,--gc-sections,-e,classify", unit, "-o", linked)
        calls = _run(f"{tools}-nm", "--undefined-only", unit).split()[1::2]
        text, data, zeroed = map(int, _run(f"{tools}-size", linked).splitlines()[1].split()[:3])
    return Build(text + data, data + zeroed, tuple(calls))


def card_program(header: str) -> str:
    return f"{header}\nint classify(const card_input *in) {{ return (int)card_predict(in); }}\n"


def _programs(seconds: float) -> dict[str, str]:
    import m2cgen
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression

    from pactron import DiscretePerceptron

    warnings.simplefilter("ignore")  # A card's size does not depend on its proof.
    X, y = load_breast_cancer(return_X_y=True)
    X = X[:, :5]
    columns = [f"x{index}" for index in range(5)]
    programs = {}
    for numeric in ("cuts", "steps", "raw"):
        model = DiscretePerceptron(numeric=numeric, required=columns, time_limit=seconds).fit(X, y).model_
        programs[f"pactron, {numeric}, {len(model.terms)} terms, {model.status}"] = card_program(
            model.export("c")
        )
    linear = m2cgen.export_to_c(LogisticRegression(max_iter=10_000).fit(X, y))
    programs["m2cgen, 5 weights"] = f"{linear}\nint classify(double *in) {{ return score(in) > 0; }}\n"
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="search for 2 seconds a card, not 20")
    programs = _programs(2 if parser.parse_args().quick else 20)
    print(f"{'model':38}{'chip':11}{'bytes':>6}  library routines")
    for title, source in programs.items():
        for chip in CHIPS:
            result = build(source, chip)
            print(f"{title:38}{chip:11}{result.size:6}  {' '.join(result.calls) or 'none'}")


if __name__ == "__main__":
    main()
