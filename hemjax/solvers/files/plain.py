"""What the two formats share in making a file plain: a text that SCIP's reader takes as its writer meant it."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from hemjax.data.errors import InputError

NUMBER = rb"(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
NEGLIGIBLE = 1e-9  # SCIP and HiGHS drop a coefficient up to this size.
# While SCIP reads, a name that it would take for syntax has this mark, and control characters for its operators.
MARK = b"\x19"
_SYNTAX, _STAND_INS = b"[]+-:<>=*^$", bytes(range(14, 25))
_HIDE, _SHOW = bytes.maketrans(_SYNTAX, _STAND_INS), bytes.maketrans(_STAND_INS, _SYNTAX)
_ALIKE = {**dict.fromkeys(string.ascii_letters, "x"), **dict.fromkeys(string.digits, "0")}
_ALIKE |= {letter: letter.lower() for letter in "definityrDEFINITYR"}  # to spell intorg, intend, infinity and free
_SHAPES = bytes.maketrans("".join(_ALIKE).encode(), "".join(_ALIKE.values()).encode())
_CHUNK_BYTES = 2**16
_SMALL = (re.compile(rb"-(?<=[\d.][eE]-)0*+(?:[7-9]|\d\d)\d*"), re.compile(rb"\.00000000++[1-9][\d.eE+-]*"))


class Plain(NamedTuple):
    text: bytes  # Lines keep their numbers, so that SCIP's messages point to the right one.
    format: str
    negligible: dict[bytes, float]  # for each column that has coefficients that solvers drop, the largest
    is_linear: bool  # If not, SCIP's model tells. Asking it takes longer than looking at the text.


def hidden(name: bytes) -> bytes:
    return MARK + name.translate(_HIDE)


def shown(text: bytes) -> str:
    """With the file's own characters."""
    return text.translate(_SHOW, MARK).decode(errors="replace")


def line_error(text: bytes, position: int, cause: str) -> InputError:
    start = text.rfind(b"\n", 0, position) + 1
    number, line = text.count(b"\n", 0, start) + 1, text[start : start + 2000].partition(b"\n")[0]
    return InputError(f"line {number} {cause}: {shown(b' '.join(line.split()))[:100]}")


def require_utf8(text: bytes) -> None:
    try:
        text.isascii() or text.decode()
    except UnicodeDecodeError as error:
        raise line_error(text, error.start, "is not UTF-8 text; save the file as UTF-8") from None


def distinct_lines(text: bytes, section: slice, alike: bytes) -> set[bytes]:
    """A million lines come in a few shapes, once `alike` has translated them."""
    shapes, start = set[bytes](), section.start
    while start < section.stop:
        stop = text.find(b"\n", start + _CHUNK_BYTES, section.stop) + 1 or section.stop
        shapes.update(text[start:stop].translate(alike).split(b"\n"))
        start = stop
    return shapes


def require_form(text: bytes, section: slice, form: bytes, expected: str) -> None:
    """`form` is matched with each digit as 0, and most letters as x."""
    fits = re.compile(rb"%s| *" % form).fullmatch
    if wrong := {shape for shape in distinct_lines(text, section, _SHAPES) if not fits(shape)}:
        shapes = text[section].translate(_SHAPES).split(b"\n")
        first = next(index for index, shape in enumerate(shapes) if shape in wrong)
        raise line_error(text, section.start + sum(map(len, shapes[:first])) + first, f"should be {expected}")


def two_values(what: str, name: bytes) -> InputError:
    return InputError(f"{what} {shown(name)} is given twice, and solvers differ on which one counts")


def negligible_numbers(text: bytes, section: slice) -> Iterator[tuple[int, float]]:
    """Where each number ends that is not 0 but would be read as 0, and its size."""
    for pattern in _SMALL:
        for found in pattern.finditer(text, section.start, section.stop):
            number = re.search(rb"(?<![^\s:+-])%s\Z" % NUMBER, text[max(found.start() - 40, 0) : found.end()])
            if number and 0 < float(number[0]) <= NEGLIGIBLE:
                yield found.end(), float(number[0])
