"""SCIP's LP reader takes a keyword for a section wherever it stands, and skips words that it has no use for."""

import re
from itertools import pairwise

from hemjax.data.errors import require
from hemjax.solvers.files.plain import (
    MARK,
    NUMBER,
    Plain,
    distinct_lines,
    hidden,
    line_error,
    negligible_numbers,
    require_form,
    require_utf8,
    shown,
    two_values,
)

_SEPARATORS = b"+-:<>=[]*^\n\f\v"
_NAME = rb"[^\s\d+:<>=\[\]*^-][^\s+:<>=\[\]*^-]*+"
_LIMIT = rb"(?:[-+] *+)?+(?:%s|inf(?:inity)?+\b)" % NUMBER
_BOUND = rb"(?:(%s) *+([<>=]++) *+)?(%s)(?: *+([<>=]++) *+(%s)| ++(free)\b)?" % (_LIMIT, _NAME, _LIMIT)
_SOS = rb"(?: *+(?:(?:[^ :]++ *+: *+)?x0 *+::|[^ :]++ *+: *+%s(?![^ ])))+ *" % _LIMIT
_WORDS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS)).lower()  # leaves lower-case words between spaces
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
_CONSTRUCTS = {
    rb"gen(?:eral)? +constr(?:aint)?s?|gencons|g\.c\.": "general constraints",
    rb"pwl(?:obj)?": "piecewise-linear functions",
    rb"scenario .*": "scenarios",
    rb"m(?:in|ax)(?:imi[sz]e|imum)?(?: +multi-objectives)?": "several objectives",
}
_KEYWORD = re.compile(
    rb" (?=[bemgilnpsu])(m(?:in|ax)(?:imum|imi[sz]e)?|s(?:ubject +to|uch +that|t\.?|\.t\.|emis?|os|cenario)"
    rb"|lazy +constraints|user +cuts|b(?:ounds?|in(?:ary|aries)?)|g(?:en(?:erals?|cons)?|\.c\.)|int(?:egers?)?"
    rb"|end|pwl(?:obj)?|nan)(?= )"
)
_MORE_THAN_A_SIDE = re.compile(rb"[<>=] *+%s *+[^\n:<>=]++\n" % _LIMIT)  # SCIP would move the rest to the next row.
_TWO_SIDED = re.compile(rb": *+(%s) *+<=([^\n:<>=]++)<=" % _LIMIT)  # as JuMP writes a range
# Brackets that touch a name are part of it. Others hold quadratic terms.
_INDEX = rb"\[(?<=[^\s+:<>=*^\[-]\[)(?:[^\s\[\]]|\[[^\s\[\]]*\])*+\]"
_GUROBIS_NAME = rb" (?!%s[\s:])(\d[^\s:<>=]*+|%s[+*^-][^\s:<>=]*+)" % (NUMBER, _NAME)
_LOOK_ALIKES = "\u00a0|\u2009|\u200b|\u202f|\u2212".encode()  # SCIP would take them for part of a name.
_LONGEST_WORD = 60_000  # SCIP's buffer overflows a little past this.
_LISTS = (b"gen", b"int", b"bin", b"semi")  # how the keywords of the lists of columns start
_ROWS = (b"st", b"s.", b"su", b"la", b"us")  # how the keywords of the sections with rows start


def plain_lp(text: bytes, is_from_gurobi: bool) -> Plain:
    text = _without_comments(text)
    if b"[" in text:
        text = re.sub(_INDEX, lambda found: hidden(found[0]), text)
    sample = _sample(text)
    if is_from_gurobi and re.search(_GUROBIS_NAME, sample):
        text = _with_gurobis_names(text)
        sample = _sample(text)
    require(max(map(len, sample.split())) <= _LONGEST_WORD, f"a name is longer than {_LONGEST_WORD:,} characters")
    text, headers = _with_keywords_told_from_names(text, sample)
    has_odd_rows = _MORE_THAN_A_SIDE.search(sample) or _TWO_SIDED.search(sample)
    parts, negligible = [text[: headers[0].end()]], dict[bytes, float]()
    for header, following in pairwise(headers):
        keyword, lines = header[1], slice(header.end(), following.start(1))
        part = text[lines]
        if keyword.startswith(b"bound"):
            _check_bounds(text, lines)
        elif keyword == b"sos":
            require_form(text, lines, _SOS, "a set such as s: S1 :: x:1 y:2")
        elif keyword.startswith((b"m", *_ROWS)):
            for end, size in negligible_numbers(text, lines):
                if column := re.compile(rb" *(%s)" % _NAME).match(text, end):
                    negligible[column[1]] = max(size, negligible.get(column[1], 0))
        if keyword.startswith(_ROWS) and has_odd_rows:
            if rest := _MORE_THAN_A_SIDE.search(text, lines.start, lines.stop):
                raise line_error(text, rest.start(), "should end with one number, the right-hand side")
            part = _TWO_SIDED.sub(rb":\2>= \1 \2<=", part)
        if keyword.startswith(b"lazy"):
            part = re.sub(rb"\A +\d+ *(?=\n)", b"", part)  # Gurobi's level of laziness
        # SCIP would enforce neither the user's cuts nor the row ahead of them.
        parts += [part, b"Lazy Constraints" if following[1].startswith(b"user") else text[slice(*following.span(1))]]
    is_special = b"[" in sample or b"->" in sample or any(one[1].startswith((b"so", b"se")) for one in headers)
    return Plain(b"".join([*parts, b"\n"]), "lp", negligible, not is_special)


def with_listed_columns_declared(text: bytes) -> bytes:
    """SCIP refuses a column that only the list of integers or of binaries names."""
    text, headers = _with_keywords_told_from_names(text, _sample(text))
    for header, following in reversed(list(pairwise(headers))):
        if header[1].startswith(_LISTS):
            names = text[header.end() : following.start()].split()
            if all(re.fullmatch(_NAME, name) and not re.match(rb"[^(\x0e]*[,;]|.*[,;]$", name) for name in names):
                bounds = b"".join(b" %s >= 0" % name for name in names)  # SCIP skips a lower bound of 0.
                text = text[: header.start(1)] + b"Bounds" + bounds + b" " + text[header.start(1) :]
    return text


def _without_comments(text: bytes) -> bytes:
    text = re.sub(rb"\\\* constant term = (\S+) \*\\", rb"+ \1", text)  # GLPK's place for the objective's constant
    text = re.sub(rb"\\.*", b"", b" " + text).replace(b"\t", b" ") + b"End\n"
    require_utf8(text)
    if not text.isascii() and (pasted := re.search(_LOOK_ALIKES, text)):
        raise line_error(text, pasted.start(), f"has {pasted[0].decode()!a} in place of a plain space or minus")
    return re.sub(rb"\A(\s*\w+) *:", rb"\1", text)  # A colon would make the sense a label.


def _sample(text: bytes) -> bytes:
    """Each line that differs in more than its digits. What is not in these need not be looked for in the file."""
    return b"\n ".join([b"", *distinct_lines(text, slice(0, len(text)), _DIGITS_ALIKE), b""])


def _with_gurobis_names(text: bytes) -> bytes:
    """Gurobi puts spaces around every number and operator, so its `a-b` and `2x` are names."""
    words = set(text.split())

    def as_name(found: re.Match[bytes]) -> bytes:
        if words.issuperset(re.findall(_NAME, found[1])) and text[found.end() :][:1] != b":":
            raise line_error(text, found.end(), f"has {shown(found[1])}, which is one name to Gurobi but not to others")
        return b" " + hidden(found[1])

    return re.sub(_GUROBIS_NAME, as_name, text)


def _with_keywords_told_from_names(text: bytes, sample: bytes) -> tuple[bytes, list[re.Match[bytes]]]:
    """The text with a mark on each column that is spelled like a keyword, and the keywords that start its sections."""
    words = text.translate(_WORDS)
    spellings = {sample[slice(*one.span(1))] for one in _KEYWORD.finditer(sample.translate(_WORDS))}
    starts = sorted({one.start() for spelling in spellings for one in re.finditer(re.escape(spelling), text)})
    found = (_KEYWORD.match(words, start - 1) for start in starts)
    keywords = [one for one in found if one]
    spelled = [text[slice(*one.span(1))] for one in keywords]
    names = {word for word, one in zip(spelled[1:], keywords[1:], strict=True) if _is_a_term(text, one)}
    marks, headers = [0], keywords[:1]
    has_capitals = all(word in names or word[:1].isupper() for word in spelled)
    require(not text[: headers[0].start()].strip(), "a space or a new line must follow Minimize or Maximize")
    require(b"multi-objectives" not in _after(text, headers[0]).lower(), "several objectives are not supported")
    for word, one in zip(spelled[1:], keywords[1:], strict=True):
        line = (_before(text, one) + word + _after(text, one)).strip()
        if word not in names and re.match(rb" *:", _after(text, one)):  # a row's name
            if line == word + b":":
                raise line_error(text, one.end(), "may start a section or name a row; drop the colon or rename the row")
            continue
        if one[1] == b"nan":
            raise line_error(text, one.end(), "has a value that is not a number")
        if word in names and one is not keywords[-1]:
            # PuLP and Gurobi start their sections with capitals, and can leave a name alone on a line of a list.
            is_listed = word.islower() and headers[-1][1].startswith(_LISTS) and has_capitals
            if line == word and not (is_listed or one[1].startswith(b"m")):
                raise line_error(text, one.end(), "may start a section or name a column; rename the column")
            marks.append(one.start(1))
            continue
        for pattern, construct in _CONSTRUCTS.items():
            require(not re.fullmatch(pattern, line.lower()), f"{construct} are not supported")
        if not one[1].startswith((b"pwl", b"scenario", b"gencons", b"g.c.")):
            headers.append(one)
        if one[1] == b"end":
            break
    if len(marks) == 1:
        return text, headers
    return _with_keywords_told_from_names(MARK.join(text[a:b] for a, b in pairwise([*marks, len(text)])), sample)


def _before(text: bytes, keyword: re.Match[bytes]) -> bytes:
    return text[max(keyword.start() - 80, 0) : keyword.start(1)].rpartition(b"\n")[2]


def _after(text: bytes, keyword: re.Match[bytes]) -> bytes:
    return text[keyword.end() : keyword.end() + 80].partition(b"\n")[0]


def _is_a_term(text: bytes, keyword: re.Match[bytes]) -> bool:
    """It is compared with something, or it follows a sign, a label or a coefficient."""
    before = re.sub(rb"[<>=] *%s *$" % _LIMIT, b"=", _before(text, keyword))  # A right-hand side is no coefficient.
    follows = re.search(rb"[-+:*\[] *(?:%s *)?$|^ *%s *$" % (NUMBER, NUMBER), before)
    return bool(follows or re.match(rb"(?i) *[<>=]| +free\b", _after(text, keyword)))


def _check_bounds(text: bytes, lines: slice) -> None:
    bound = rb"(?=%s *[<>=]|%s *(?:[<>=]| free))%s" % (_LIMIT, _NAME, _BOUND)
    require_form(text, lines, rb"(?: *+%s)+ *" % bound, "a bound, such as 0 <= x <= 4")
    words = text[lines].translate(_WORDS).split()
    names = [word for word in words if word[0] not in b".0123456789" and word not in (b"free", b"inf", b"infinity")]
    if len(names) == len(set(names)):
        return
    given: dict[tuple[bytes, bytes], float] = {}
    for left, before, column, after, right, free in re.findall(_BOUND, text[lines], re.IGNORECASE):
        # Each as `column comparison number`.
        stated = [(before.translate(bytes.maketrans(b"<>", b"><")), left), (after, right)]
        for comparison, number in [(b">", b"-inf"), (b"<", b"inf")] if free else stated:
            for side in (b"<", b">"):
                if side in comparison or comparison == b"=":
                    value = float(number.replace(b" ", b""))
                    if given.setdefault((column, side), value) != value:
                        raise two_values("a bound of column", column)
