"""From the names of tasks, which are any text, to seeds and file names."""

import hashlib
import re


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def stem_of(name: str) -> str:
    """A file name that is safe anywhere. The hash keeps names apart, even if case is ignored."""
    words = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:80]
    return f"{words or 'task'}-{digest(name)[:12]}"
