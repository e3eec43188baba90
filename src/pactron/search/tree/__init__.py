"""The branch and bound over sets of terms: its stages, its tasks and the loop that runs them."""
