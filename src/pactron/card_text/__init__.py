"""Cards as text that people type and edit. docs/own-cards.md describes it."""
