"""What `count` and `plan` are asked, and how they print the answer."""
