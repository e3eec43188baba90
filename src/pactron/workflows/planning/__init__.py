"""The jobs `count` and `plan`: from a class and a question, and perhaps a pilot table, to an answer."""
