"""Running tasks: workers, executors, the clock and checkpoints."""
