"""SCIP's MPS reader takes any word for a number, and guesses each line's layout. Both are settled here first."""

import math
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise

from hemjax.data.errors import InputError, require
from hemjax.solvers.files.plain import (
    NUMBER,
    Plain,
    hidden,
    line_error,
    negligible_numbers,
    require_form,
    require_utf8,
    shown,
    two_values,
)
from hemjax.solvers.files.wrappers import collector_paused

_FIELDS = {b"name": rb"(?: +\S{1,255})", b"number": rb"(?: +[-+]?%s)" % NUMBER}
_FIELDS[b"limit"] = rb"(?: +[-+]?(?:%s|inf|infinity))" % NUMBER
_ROW = rb" +\S%(name)s *" % _FIELDS, "a row's type and name"
_SIDE = rb"%(name)s?(?:%(name)s%(limit)s){1,2} *" % _FIELDS, "rows' names, each with a number"
_PRODUCT = rb"%(name)s{2}%(number)s *" % _FIELDS, "two columns' names and a number"
_FORMS = {
    **dict.fromkeys((b"ROWS", b"LAZYCONS", b"USERCUTS"), _ROW),
    **dict.fromkeys((b"RHS", b"RANGES"), _SIDE),
    **dict.fromkeys((b"QUADOBJ", b"QMATRIX", b"QCMATRIX"), _PRODUCT),
    b"COLUMNS": (
        rb"%(name)s(?:(?:%(name)s%(number)s){1,2}|%(name)s? +'xxrxer' +'int(?:xrx|end)') *" % _FIELDS,
        "a column's name, then rows' names, each with a number",
    ),
    b"BOUNDS": (
        rb" +\S\S%(name)s{1,2}%(limit)s *| +(?:xx|xi|fr)%(name)s{1,2} *" % _FIELDS,
        "a bound's type, a column's name and a number",
    ),
    b"SOS": (
        rb" +x0%(name)s{0,3} *|%(name)s{1,2}%(number)s *| +\S+:%(number)s? *| +\S+:[-+.e0]+ *" % _FIELDS,
        "a set or a member",
    ),
    b"INDICATORS": (rb" +if%(name)s{2}%(number)s *" % _FIELDS, "IF, a row, a column and 0 or 1"),
}
_CONSTRUCTS = {
    b"GENCONS": "general constraints",
    b"PWLOBJ": "piecewise-linear objectives",
    b"PWLNAM": "piecewise-linear constraints",
    b"SCENARIOS": "scenarios",
}
_SPECIAL = (b"SOS", b"INDICATORS", b"QUADOBJ", b"QMATRIX", b"QCMATRIX")
_LOWER, _UPPER = {b"LO", b"LI", b"FX", b"MI", b"FR"}, {b"UP", b"UI", b"FX", b"PL", b"FR", b"SC", b"SI"}
_NO_NUMBER = {b"MI", b"PL", b"FR", b"BV"}
_TYPED_BYTES = 2**18  # Looking for repeated entries would double the time to read a larger section.
_FREE_FORMAT = b" " * 12  # Once a word stands in column 13, which fixed format leaves blank, SCIP stops guessing.


@collector_paused()
def plain_mps(text: bytes) -> Plain:
    text = text.replace(b"\t", b" ")
    if text.find(b"*", text.index(b"NAME")) > 0:
        text = re.sub(rb"\n\*.*", b"\n", text)
    require_utf8(text)
    if b"$" in text:
        text = re.sub(rb" \$(?= |\n).*", b"", text)  # A lone one starts a comment.
    text, sections = _in_free_format(text)
    columns = sections.get(b"COLUMNS")
    if columns is None:
        raise InputError("the file holds no model; an MPS file has a COLUMNS section")
    negligible: dict[bytes, float] = {}
    for end, size in negligible_numbers(text, columns):
        column = text[text.rfind(b"\n", 0, end) : end].split()[0]
        negligible[column] = max(size, negligible.get(column, 0))
    if columns.stop - columns.start <= _TYPED_BYTES:
        _require_distinct_entries(text[columns])
    for name, what in ((b"RHS", "the right-hand side of row"), (b"RANGES", "the range of row")):
        if name in sections:
            _require_one_value(text[sections[name]], what)
    bounds = sections.get(b"BOUNDS", slice(columns.stop, columns.stop))
    head = text[: columns.start].replace(b"\nUSERCUTS", b"\nLAZYCONS")  # Every solver then enforces the same rows.
    parts = (
        re.sub(rb"\n +(?=[NLGE] )", b"\n" + _FREE_FORMAT, head, count=1),
        memoryview(text)[columns],
        b"\nRHS" * (b"RHS" not in sections),
        text[columns.stop : bounds.start],
        _plain_bounds(text[bounds]),
        text[bounds.stop :],
    )
    is_linear = sections.keys().isdisjoint(_SPECIAL) and not re.search(rb"S[CI] (?<= ...)", parts[4])
    text = b"".join(parts)
    if b"$" in text:  # SCIP would take a name that starts with one for a comment.
        text = text.replace(b"$", hidden(b"$"))
    return Plain(text, "mps", negligible, is_linear)


def _in_free_format(text: bytes) -> tuple[bytes, dict[bytes, slice]]:
    try:
        return text, _sections(text)
    except InputError:
        with suppress(InputError):
            text = b"\n".join(map(_from_fixed_format, text.split(b"\n")))
            return text, _sections(text)
        raise


def _from_fixed_format(line: bytes) -> bytes:
    """Its names may hold spaces, its third and fifth fields may start a comment, and its exponents may be Fortran's."""
    line = re.sub(rb"(?<= )([-+]?\d*\.\d*)[dD](?=[-+]?\d+(?: |$))", rb"\1E", line)
    for start in (14, 39):
        line = line[:start] if line[start - 1 : start + 1] == b" $" else line
    is_in_columns = not any(line[at : at + 2].strip() for at in (12, 22, 37, 47)) and line[3:4] == b" "
    if not (line.startswith(b" ") and is_in_columns) or b"'MARKER'" in line:
        return line
    fields = [line[start:end] for start, end in pairwise((0, 4, 12, 22, 39, 47, len(line)))]
    if line[14:].strip() or fields[0].strip() in (b"N", b"L", b"G", b"E"):
        for name in (1, 2, 4):
            fields[name] = re.sub(rb"\S.*\S", lambda found: found[0].replace(b" ", b"_"), fields[name])
    return b"".join(fields)


def _sections(text: bytes) -> dict[bytes, slice]:
    """Where each section's lines are, once they have been found well formed."""
    sections = {}
    for header, following in pairwise(re.finditer(rb"\n([^ \n*]+).*", text)):
        name, lines = header[1], slice(header.end(), following.start())
        require(name not in _CONSTRUCTS, f"{_CONSTRUCTS.get(name)} are not supported")
        if name in _FORMS:
            ranked = name == b"ROWS" and re.search(rb"\n +N +\S+(?:%(number)s){4}" % _FIELDS, text[lines])
            require(not ranked, "several objectives are not supported")
            require_form(text, lines, *_FORMS[name])
        elif name not in (b"NAME", b"OBJSENSE", b"OBJNAME"):
            raise line_error(text, header.end(), "starts a section that is not supported")
        sections[name] = lines
        if following[1].startswith(b"ENDATA"):
            break
    return sections


def _require_distinct_entries(lines: bytes) -> None:
    entries = Counter((fields[0], row) for fields in map(bytes.split, lines.split(b"\n")) for row in fields[1::2])
    for (column, row), count in entries.items():
        if count > 1 and b"'" not in row:
            raise two_values(f"the entry in row {shown(row)} of column", column)


def _require_one_value(lines: bytes, what: str) -> None:
    entries = list(map(bytes.split, lines.split(b"\n")))
    _require_one_set({fields[0] for fields in entries if len(fields) % 2})
    rows = [fields[-2] for fields in entries if fields] + [fields[-4] for fields in entries if len(fields) > 3]
    if len(set(rows)) < len(rows):
        values: dict[bytes, float] = {}
        for fields in entries:
            for row, value in zip(fields[-2::-2], map(float, fields[::-2]), strict=False):
                if values.setdefault(row, value) != value:
                    raise two_values(what, row)


def _require_one_set(sets: set[bytes]) -> None:
    require(len(sets) < 2, f"solvers differ on which of the sets {shown(b' and '.join(sorted(sets)[:2]))} counts")


def _are_simple(lines: list[bytes]) -> bool:
    """One full line for each column, as in most large files."""
    bounds = list(filter(None, map(bytes.split, lines)))
    forms = {(fields[0], fields[1], len(fields)) for fields in bounds}
    return all(kind not in (b"SC", b"SI") and length == 4 - (kind in _NO_NUMBER) for kind, _, length in forms) and len(
        {name for _, name, _ in forms}
    ) == 1 < len({fields[2] for fields in bounds}) == len(bounds)


def _plain_bounds(section: bytes) -> bytes:
    lines, sets = section.split(b"\n"), set[bytes]()
    if b" -" not in section and _are_simple(lines):
        return section
    lower: dict[bytes, float] = {}
    upper: dict[bytes, float] = {}
    binary, semi, lower_last = set(), {}, []
    for index, line in enumerate(lines):
        if not (fields := line.split()):
            continue
        kind = fields[0]
        has_number = kind not in _NO_NUMBER
        if len(fields) == 2 + has_number or (len(fields) == 3 and line[3:14].isspace()):  # The set has no name.
            fields.insert(1, next(iter(sets), b"BND"))
            lines[index] = b" " + b" ".join(fields)
        try:
            column, value = fields[2], float(fields[3]) if has_number else math.inf
        except IndexError, ValueError:
            raise InputError(f"the bound {shown(b' '.join(line.split()))} lacks its number") from None
        sets.add(fields[1])
        if kind in _LOWER:
            if lower.setdefault(column, low := value if has_number else -value) != low:
                raise two_values("the lower bound of column", column)
            if kind != b"FX" and (column in upper or column in binary):
                lower_last.append(column)
        if kind in _UPPER and upper.setdefault(column, value) != value:
            raise two_values("the upper bound of column", column)
        if kind == b"BV":
            binary.add(column)
        elif kind in (b"SC", b"SI"):
            semi[column] = index
    _require_one_set(sets)
    for column, value in upper.items():
        if value < 0 and column not in lower:
            raise InputError(f"column {shown(column)} has a negative upper bound, so solvers differ on its lower one")
    for column, index in semi.items():
        require(lower.get(column, 0) >= 0 < upper[column], f"semi-continuous column {shown(column)} must be positive")
        if not lower.get(column):  # SCIP would make the lower bound 1.
            lines[index] = lines[index].replace(b" SC ", b" UP ", 1).replace(b" SI ", b" UI ", 1)
    for column in binary:
        if lower.get(column, 0) < 0 or upper.setdefault(column, 1) > 1:
            raise two_values("a bound of the binary column", column)
    # A lower bound makes SCIP forget that an integer column is at most 1.
    lines += [b" UP %s %s %r" % (min(sets), column, upper[column]) for column in lower_last if upper[column] <= 1]
    return b"\n".join(lines)
