"""A model in plain words, for any medium.

Our own words are ASCII. The user's names and levels pass through as they are. The renderers of
`pactron.documents` escape them, and so must any other code that shows these strings.
"""
