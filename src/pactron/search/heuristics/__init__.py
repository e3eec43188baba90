"""Ways to find a good card quickly. Nothing here is claimed."""
