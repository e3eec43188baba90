"""Help in two levels and in sections, and hints for flags that people guess."""

import re
from functools import cache
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from pactron.base.messages import counted

# The options that `--help` shows. Any other, a new one included, is shown only by `--help-all`.
COMMON_EVERYWHERE = ("--output", "--json", "--help", "--help-all")
COMMON = {
    "app": "--folder --port --no-browser",
    "fit": "--example --target --positive --ignore --objective --max-terms --min-sensitivity "
    "--holdout --group --cross-validate --time-limit --details",
    "predict": "--risk --reasons --mark-unfamiliar",
    "show": "--details",
    "inspect": "--target --positive --ignore --sheet",
    "evaluate": "--target --group --confidence --prevalence --by --against --details",
    "describe": "--example --target --positive --ignore --time --horizon --means --bins --details",
    "threshold": "--target --min-sensitivity --min-specificity --confidence",
    "monitor": "--training --max-psi",
    "verify": "--example --optimality",
    "report": "--for --training --figures --title --example",
    "export": "--to --decimals --name --range --table --dialect",
    "plan": "--certified-error --best-error --columns --test-set --true-error --rule-out --develop "
    "--min-sensitivity --true-sensitivity --prevalence --pilot --target",
    "formula": "--features --max-weight --rows --epsilon --delta --risk --c1 --c2",
    "bounds": "--across --curve --features --epsilon --max-weight --best-error --confidence",
    "trace": "--target --positive --ignore --max-iter",
    "shatter": "--features",
    "count": "--features --conditions --max-weight --max-terms --list",
    "reproduce": "--image-format --repeats",
    "example": "--rows --seed",
}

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
    ("--c-statistic", "--cstatistic"): ("--auc",),
    ("--parameters", "--predictors"): ("--columns",),
    ("--holdout", "--test-size", "--test"): ("--holdout", "--test-set"),
    ("--weights",): ("--sample-weight",),
    ("--balanced",): ("--class-weight",),
    ("--random-state",): ("--seed",),
    ("--n-jobs", "--threads"): ("--jobs",),
    ("--format",): ("--to", "--image-format"),
}


FOR_TEACHING = ("trace", "shatter", "bounds", "formula", "count", "reproduce")


class SectionedProgram(TyperGroup):
    """Lists the classroom's commands apart, since most users never need them."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        everyday = [name for name in self.commands if name not in FOR_TEACHING]
        for title, names in (("Commands", everyday), ("For teaching", FOR_TEACHING)):
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].short_help) for name in names])


class SectionedCommand(TyperCommand):
    """Typer has sections only in its boxed help, which is slow to start and cramped at 80 columns."""

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), _help_all_option()]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no option whose number may be left out, as in `[K]`. It gets an empty value then."""
        optional = {
            flag
            for parameter in self.params
            if parameter.param_type_name == "option" and parameter.metavar == "[K]"
            for flag in parameter.opts
        }
        filled = [
            f"{word}=" if word in optional and not re.fullmatch(r"-?[\d.]+|none", after) else word
            for word, after in pairwise([*args, ""])
        ]
        return list(super().parse_args(ctx, filled))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        every = [parameter for parameter in self.get_params(ctx) if parameter.get_help_record(ctx)]
        shown = every if ctx.meta.get("help_all") else list(filter(self._is_common, every))
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in shown:
            names, text = parameter.get_help_record(ctx)
            usual = parameter.param_type_name.capitalize() + "s"
            if usual == "Arguments":  # Typer would add the Python type.
                names = parameter.metavar or ""
            sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(
                (names, text)
            )
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
        if more := len(every) - len(shown):
            formatter.write_paragraph()
            formatter.write_text(f"pactron {self.name} --help-all shows {counted(more, 'more option')}.")

    def _is_common(self, parameter: Any) -> bool:
        common = {*COMMON_EVERYWHERE, *COMMON.get(str(self.name), "").split()}
        return parameter.param_type_name == "argument" or not common.isdisjoint(parameter.opts)


@cache
def _help_all_option() -> Any:
    """Typer builds an option only from a function's parameter."""
    option = typer.Option(
        "--help-all",
        callback=_show_all,
        is_eager=True,
        expose_value=False,
        help="Show every option and exit.",
    )
    app = typer.Typer(add_completion=False)

    @app.command()
    def command(_wanted: Annotated[bool, option] = False) -> None: ...

    return typer.main.get_command(app).params[0]


def _show_all(ctx: typer.Context, wanted: bool) -> None:
    if wanted:
        ctx.meta["help_all"] = True
        print(ctx.get_help())
        ctx.exit()


def meant_flag(typed: str | None, flags: set[str]) -> str | None:
    offered = (flag for guesses, ours in _GUESSES.items() if typed in guesses for flag in ours)
    return next((flag for flag in offered if flag in flags), None)
