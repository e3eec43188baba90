"""What `count` and `plan` are asked, and how they answer."""
