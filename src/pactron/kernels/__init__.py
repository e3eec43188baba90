"""All Numba code. A *kernel* is a compiled function that takes arrays and fills arrays.

Kernels do not check their indices, so the caller must give buffers of the right size. A *lane* is one of the
numbers in a SIMD vector. docs/internals/search.md has a glossary of the search's other terms.
"""
