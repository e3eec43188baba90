"""What every layer needs and no model is needed for: errors, events, checks, files, numbers and messages."""
