"""Showing text that came from a user's file."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal cannot act on them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
