"""Rosenblatt's perceptron: real weights, found by correcting one mistake at a time."""
