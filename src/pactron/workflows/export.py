"""A model in another language."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pactron.base.files import PathLike, check_output
from pactron.export.formats import export_model
from pactron.options.export import ExportOptions, Format, check_options
from pactron.options.syntax import OTHER_NUMBERS
from pactron.tables.names import find_name
from pactron.workflows.outputs import export_kind
from pactron.workflows.rows import Rows
from pactron.workflows.show import GivenModel, files_of, opened


def export(
    model: GivenModel,
    to: Format,
    options: ExportOptions,
    output: PathLike | None = None,
    *,
    force: bool = False,
) -> str | bytes:
    """`options.self_test` is `Rows`. `output` is where the caller will save it; it is checked first."""
    check_options(to, options)
    rows: Rows | None = options.self_test
    if output is not None:
        check_output(
            output, export_kind(to), [*files_of(model), *(rows.files() if rows else ())], force=force
        )
    record = opened(model)
    options = replace(
        options,
        decimals=_as_spelled(options.decimals, record.features),
        ranges=_as_spelled(options.ranges, record.features),
        columns=_as_spelled(options.columns, record.features),
        self_test=rows and rows.unlabelled(record)[0],
    )
    return export_model(record, to, options)


def _as_spelled(by_column: Any, names: Sequence[str]) -> Any:
    """With the model's own spelling of each column. Anything amiss is left for the export to refuse."""
    if not isinstance(by_column, Mapping):
        return by_column
    return {
        column if column == OTHER_NUMBERS else find_name(str(column), names) or column: value
        for column, value in by_column.items()
    }
