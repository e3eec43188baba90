"""What to notice in a training table: columns to leave out, related rows, and leaks of the label."""
