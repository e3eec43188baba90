"""Cards as text that people type and edit. docs/internals/typed-cards.md describes it."""
