"""Users' text on a terminal."""


def printable(text: str) -> str:
    """With line breaks, terminal controls and undecodable bytes from users' names spelt out."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
