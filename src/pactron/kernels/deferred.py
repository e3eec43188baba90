"""Leaving a step's optimisation and machine code to the kernel that calls it.

Numba optimises each function and makes machine code for it, then does both again in every caller. Python
never calls a step, so that work is lost, and it is a third of the time of a first fit. Skipping it takes
private names of Numba. Any version that this was not tried with therefore compiles in the usual way.
"""

from typing import Any

import numba
from llvmlite import binding

_TRIED = (0, 61), (0, 68)


def step_options() -> dict[str, Any]:
    """Options for `numba.njit`."""
    if not _TRIED[0] <= tuple(numba.version_info.short) <= _TRIED[1]:
        return {}
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler

    class Library(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_final_module(self: Any) -> None:
            """Keep the code for callers to link, and compile only the variables that Numba goes on to set."""
            self._shared_module = module = self._final_module
            for function in module.functions:
                if not function.is_declaration and function.linkage == binding.Linkage.external:
                    function.linkage = "linkonce_odr"
            names = (each.name for each in module.global_variables if each.linkage == binding.Linkage.common)
            self._final_module = binding.parse_assembly(
                "".join(f'@"{name}" = common global i64 0\n' for name in names)
            )

    class Pipeline(Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
            return super().compile_extra(function)

    return {"pipeline_class": Pipeline}
