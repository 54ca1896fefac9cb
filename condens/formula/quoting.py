"""Text as it must be typed in Python, for remedies that run as they are printed."""

import json


def in_python(text: str) -> str:
    r"""Return a string literal in double quotes.

    >>> print(in_python('size in "'))
    "size in \""
    """
    literal = json.dumps(text, ensure_ascii=False)
    # A character that cannot be seen, such as a no-break space, would not survive retyping.
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in literal)
