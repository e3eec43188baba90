"""Help in sections, and hints for flags that people guess."""

from typing import Any

from typer.core import TyperCommand

# What someone may type, and our flags for it. The first that the command has is offered.
_GUESSES = {
    ("--label", "--outcome", "--response"): ("--target",),
    ("--exclude", "--drop"): ("--ignore",),
    ("--include", "--force"): ("--required",),
    ("--max-points", "--bits", "--max-bits"): ("--max-weight",),
    ("--sign", "--monotone"): ("--points",),
    ("--decimals", "--round"): ("--steps",),
    ("--min-support", "--min-share"): ("--min-weight-fraction-leaf",),
    ("--cost",): ("--false-negative-cost", "--cost-nats"),
    ("--sensitivity", "--recall"): ("--min-sensitivity",),
    ("--specificity",): ("--min-specificity",),
    ("--accuracy",): ("--certified-error",),
    ("--holdout", "--test-size", "--test"): ("--holdout", "--test-set"),
    ("--weights",): ("--sample-weight",),
    ("--random-state",): ("--seed",),
    ("--n-jobs", "--threads"): ("--jobs",),
    ("--format",): ("--to", "--image-format"),
}


class SectionedCommand(TyperCommand):
    """Typer has sections only in its boxed help, which is slow to start and cramped at 80 columns."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = parameter.param_type_name.capitalize() + "s"
                if usual == "Arguments":  # Typer would add the Python type.
                    record = parameter.metavar or "", record[1]
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def meant_flag(typed: str | None, flags: set[str]) -> str | None:
    offered = (flag for guesses, ours in _GUESSES.items() if typed in guesses for flag in ours)
    return next((flag for flag in offered if flag in flags), None)
