"""Arrays, lists and data frames as tables and labels."""
