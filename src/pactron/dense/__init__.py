"""Dense perceptrons: a weight of a few bits for every column, trained on the log loss."""
