"""From labelled rows and options to a finished model: its searches, findings and advice."""
