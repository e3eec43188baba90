"""The limit on the threads of BLAS, which all fits of a process share."""

from threadpoolctl import threadpool_info, threadpool_limits

from pactron.base.blas import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_keep_the_limit_until_the_last_ends():
    with one_blas_thread():  # So that every library is loaded.
        pass
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert 1 in threads() or not before
        assert threads() == before
