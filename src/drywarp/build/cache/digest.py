"""A short name for any facts, so that a record can tell whether they changed without holding them."""

import hashlib


def digest(*facts: object) -> str:
    return hashlib.blake2b(ascii(facts).encode(), digest_size=12).hexdigest()
