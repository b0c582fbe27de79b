"""A model file's text, with one form of line ends and of header. Stored digests are of this text, to the byte."""

import codecs
import gzip
import hashlib
import re
import zlib
from io import BufferedIOBase
from pathlib import Path

from hemjax.data.errors import InputError, require
from hemjax.data.sizes import MAX_NONZEROS

MAX_BYTES = 2**31
_KEPT_BYTES = 2**27
FORMATS = ("mps", "lp")

_LP_SENSE = re.compile(rb"(?:\s+|\\[^\n]*)*+(min|max)(?:imi[sz]e|imum)?(?![\w.])", re.IGNORECASE)
_MPS_SECTION = re.compile(rb"^(ROWS|COLUMNS)[ \t]*$", re.MULTILINE)
_MPS_NAME = re.compile(rb"^NAME\b.*\n", re.MULTILINE)
_MPS_SENSE = re.compile(rb"^OBJSENSE?\s+(MIN|MAX)\w*[ \t]*\n", re.MULTILINE | re.IGNORECASE)
_MPS_SENSE_COMMENT = re.compile(rb"^\*[ \t]*SENSE:[ \t]*(MIN|MAX)", re.MULTILINE | re.IGNORECASE)
_MPS_COMMENT = re.compile(rb"^\*.*\n", re.MULTILINE)


def model_format(path: Path) -> str | None:
    """`mps` or `lp`, from the file's name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    return suffix if suffix in FORMATS else None


def model_text(path: Path) -> bytes:
    require(not path.is_dir(), f"{path}: this is a folder, not a model file")
    require(path.exists(), f"{path}: no such file")
    require(model_format(path), f"{path}: not a model file; expected .mps or .lp, plain or .gz")
    text = _unpack(path).removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    require(text and not text.isspace(), f"{path}: the file is empty")
    require(b"\0" not in text, f"{path}: the file is not ASCII or UTF-8 text")
    return _tidy_mps(path, text) if model_format(path) == "mps" else _tidy_lp(path, text)


def digest(text: bytes) -> str:
    """The same for copies of a model, whatever their names, packing and line ends."""
    return hashlib.sha256(text.strip(b"*\n")).hexdigest()[:16]


def require_small(path: Path, size: int | None = None) -> None:
    size = path.stat().st_size if size is None else size
    require(size <= MAX_BYTES, f"{path}: the model is past the limit of {MAX_BYTES / 2**30:g} GiB, unpacked")


def is_from_gurobi(path: Path) -> bool:
    """An LP file's opening comments, which `model_text` leaves out, tell."""
    with _open(path) as stream:
        return b"\\ LP format - for model browsing" in stream.read(2000)


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _unpack(path: Path) -> bytes:
    """A large file is first only measured, so that refusing it takes little memory."""
    require_small(path)
    chunks, size, entries = [], 0, 0
    marks = b"\n" if model_format(path) == "mps" else b"+-"
    try:
        with _open(path) as stream:
            if not isinstance(stream, gzip.GzipFile) and path.stat().st_size <= MAX_NONZEROS:
                return stream.read()
            while chunk := stream.read(2**24):
                size, entries = size + len(chunk), entries + sum(map(chunk.count, marks))
                require_small(path, size)
                require(entries <= MAX_NONZEROS, f"{path}: the model is past the limit of {MAX_NONZEROS:,} entries")
                chunks += [chunk] * (size <= _KEPT_BYTES)
            if size <= _KEPT_BYTES:
                return b"".join(chunks)
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot read the file: {error}") from None


def _tidy_lp(path: Path, text: bytes) -> bytes:
    # SCIP skips all text ahead of a keyword that it knows, so junk would read as an empty model.
    sense = _LP_SENSE.match(text)
    is_lp_solves = re.match(rb"\s*(/[*/]|m\w+ *:)", text, re.IGNORECASE) and b";" in text
    require(not is_lp_solves, f"{path}: lp_solve's LP dialect is not supported; write MPS with `lp_solve -wfmps`")
    if sense is None:
        raise InputError(f"{path}: the file holds no model; an LP file starts with Minimize or Maximize")
    return b"\n" * sense[0].count(b"\n") + sense[1] + b"imize" + text[sense.end() :] + b"\n"


def _tidy_mps(path: Path, text: bytes) -> bytes:
    section = _MPS_SECTION.search(text)
    if section is None:
        raise InputError(f"{path}: the file holds no model; an MPS file has a ROWS section")
    require(text.rfind(b"\nENDATA") > 0, f"{path}: the file is cut off before ENDATA")
    head, body = text[: section.start()], memoryview(text)[section.start() :]
    # PuLP puts OBJSENSE ahead of NAME, or states the sense only in a comment.
    sense = _MPS_SENSE.search(head) or _MPS_SENSE_COMMENT.search(head)
    if (past_comments := _MPS_SENSE.search(_MPS_COMMENT.sub(b"", head))) and (
        sense or past_comments[1].upper() == b"MAX"
    ):
        sense = past_comments
    lines = head.count(b"\n")
    for known in (_MPS_COMMENT, _MPS_NAME, _MPS_SENSE):
        head = known.sub(b"", head)
    head = b"NAME\n" + (b"OBJSENSE " + sense[1].upper() + b"\n" if sense else b"") + head * bool(head.strip())
    # Padding keeps the line numbers in SCIP's messages true.
    return b"".join((b"*\n" * (lines - head.count(b"\n")), head, body, b"\n"))
