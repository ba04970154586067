"""C's printf, for what kernels print. Each backend says where the arguments come from."""

import math
import re
import struct
from typing import Final, Protocol

_CONVERSION: Final = re.compile(
    rb"%(?P<flags>[-+ #0']*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|ll|[hljztL]?)"
    rb"(?P<kind>[diouxXcspfFeEgGaAn%])"
)
_INTEGER_BITS: Final = {"hh": 8, "h": 16, "": 32}  # any other length has 64
_WIDEST: Final = 1 << 16  # so that a stray `*` cannot fill the host's memory


class Arguments(Protocol):
    """Each method takes the next argument."""

    def word(self, size: int) -> int:
        """One of 4 or 8 bytes, without a sign."""

    def string(self, limit: int | None) -> bytes | None:
        """None for a null pointer. With a limit, it need not end in a zero."""


def formatted(template: bytes, arguments: Arguments) -> bytes:
    """As glibc would print it. A `%` that begins no conversion stays as it is."""
    return _CONVERSION.sub(lambda match: _converted(match, arguments), template)


def _converted(match: re.Match[bytes], arguments: Arguments) -> bytes:
    flags, length, kind = (match[name].decode() for name in ("flags", "length", "kind"))
    if kind == "%":
        return b"%"
    width = _amount(match["width"], arguments)
    flags, width = flags + "-" * (width < 0), abs(width)
    amount = -1 if match["precision"] is None else _amount(match["precision"], arguments)
    precision = None if amount < 0 else amount

    prefix, pads_with_zeros = "", False
    if kind == "n":
        arguments.word(8)
        return b""
    if kind == "c":
        text = bytes([arguments.word(4) & 0xFF])
    elif kind == "s":
        string = arguments.string(precision)
        text = b"(null)" if string is None else string[:precision]
    elif kind == "p":
        text = f"{address:#x}".encode() if (address := arguments.word(8)) else b"(nil)"
    elif kind in "diouxX":
        bits = _INTEGER_BITS.get(length, 64)
        prefix, digits = _integer(arguments.word(8 if bits == 64 else 4), bits, kind, flags, precision)
        text, pads_with_zeros = digits.encode(), precision is None
    else:
        (number,) = struct.unpack("<d", arguments.word(8).to_bytes(8, "little"))
        prefix, digits = _real(number, kind, flags, precision)
        text, pads_with_zeros = digits.encode(), math.isfinite(number)
    if "-" in flags:
        return (prefix.encode() + text).ljust(width)
    if "0" in flags and pads_with_zeros:
        text = text.rjust(width - len(prefix), b"0")
    return (prefix.encode() + text).rjust(width)


def _amount(text: bytes, arguments: Arguments) -> int:
    amount = _signed(arguments.word(4), 32) if text == b"*" else int(text[:10] or 0)
    return max(-_WIDEST, min(amount, _WIDEST))


def _signed(word: int, bits: int) -> int:
    return (word + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(word: int, bits: int, kind: str, flags: str, precision: int | None) -> tuple[str, str]:
    """What comes before any padding with zeros, and what after."""
    number = _signed(word, bits) if kind in "di" else word % (1 << bits)
    digits = format(abs(number), kind if kind in "oxX" else "d") if number else ""
    digits = digits.zfill(1 if precision is None else precision)
    if kind in "di":
        return _sign(number < 0, flags), digits
    if "#" in flags and kind == "o" and not digits.startswith("0"):
        return "", f"0{digits}"
    return f"0{kind}" if "#" in flags and kind in "xX" and number else "", digits


def _real(number: float, kind: str, flags: str, precision: int | None) -> tuple[str, str]:
    prefix, point = _sign(math.copysign(1, number) < 0, flags), "#" * ("#" in flags)
    if not math.isfinite(number):
        digits = str(abs(number))
    elif kind in "aA":
        prefix, digits = f"{prefix}0x", _hexadecimal(abs(number), precision, keeps_point=bool(point))
    else:
        digits = f"%{point}.{6 if precision is None else precision}{kind}" % abs(number)
    return (prefix.upper(), digits.upper()) if kind.isupper() else (prefix, digits)


def _hexadecimal(number: float, precision: int | None, *, keeps_point: bool) -> str:
    significand, exponent = number.hex().removeprefix("0x").split("p")
    whole, fraction = significand.split(".")
    fraction = fraction.rstrip("0").ljust(precision or 0, "0")
    if precision is not None and precision < len(fraction):
        rounded = round(int(whole + fraction, 16) / 16 ** (len(fraction) - precision))
        digits = f"{rounded:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    return f"{whole}{'.' if fraction or keeps_point else ''}{fraction}p{exponent}"
