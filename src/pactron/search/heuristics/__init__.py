"""Ways to find a good card quickly. They speed a proof up, and no proof depends on them."""
