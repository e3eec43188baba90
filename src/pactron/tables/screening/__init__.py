"""What to notice in a training table: doubtful columns, related rows, and leaks of the label."""
