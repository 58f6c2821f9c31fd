"""Reads dates by CPython's rules. Each function takes the object that the script called the method on."""

import collections
import datetime
import re
import time
from typing import Any

__all__ = ["UTC", "fromisoformat", "isocalendar", "strptime", "timedelta"]

UTC = datetime.timezone.utc  # noqa: UP017

_MONTHS = [datetime.date(2001, month, 1).strftime("%B").lower() for month in range(1, 13)]
_DAYS = [datetime.date(2001, 1, day).strftime("%A").lower() for day in range(1, 8)]
_FIELDS = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "m": r"1[0-2]|0?[1-9]",
    "d": r"3[01]|[12]\d|[0 ]?[1-9]",
    "j": r"36[0-6]|3[0-5]\d|[12]\d\d|0?[1-9]\d|0{0,2}[1-9]",
    "H": r"2[0-3]|[01]?\d",
    "I": r"1[0-2]|0?[1-9]",
    "M": r"[0-5]?\d",
    "S": r"6[01]|[0-5]?\d",
    "f": r"\d{1,6}",
    "p": "am|pm",
    "z": r"[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|(?-i:Z)",
    "Z": "utc|gmt",
    "B": "|".join(_MONTHS),
    "b": "|".join([name[:3] for name in _MONTHS]),
    "A": "|".join(_DAYS),
    "a": "|".join([name[:3] for name in _DAYS]),
}
_ISO_DATE = r"(\d{4})(-?)(\d\d)\2(\d\d)"
_ISO_TIME = r"(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(Z|[+-]\d\d(?::?\d\d){0,2})?"
_ISO_FORMS = {
    kind: re.compile(form.replace(r"\d", "[0-9]"))
    for kind, form in [
        (datetime.date, _ISO_DATE),
        (datetime.datetime, f"{_ISO_DATE}(?:.{_ISO_TIME})?"),
        (datetime.time, f"T?{_ISO_TIME}"),
    ]
}
_MICROSECONDS = {
    "days": 86_400 * 10**6,
    "seconds": 10**6,
    "microseconds": 1,
    "milliseconds": 1000,
    "minutes": 60 * 10**6,
    "hours": 3600 * 10**6,
    "weeks": 7 * 86_400 * 10**6,
}
_forms: dict[str, Any] = {}
IsoCalendarDate = collections.namedtuple("IsoCalendarDate", ["year", "week", "weekday"])


def strptime(owner: Any, *args: Any) -> Any:
    if owner is not datetime.datetime and type(owner).__name__ != "module":
        return owner.strptime(*args)
    text, form = args
    if not isinstance(text, str):
        raise TypeError(f"strptime() argument 1 must be str, not {type(text).__name__}")
    if form not in _forms:
        _forms[form] = re.compile("".join(map(_pattern, re.findall(r"(?s)%.?|\s+|.", form))), re.IGNORECASE)
    found = _forms[form].match(text)
    if not found:
        raise ValueError(f"time data {text!r} does not match format {form!r}")
    if found.end() < len(text):
        raise ValueError(f"unconverted data remains: {text[found.end() :]}")
    moment = _moment(found.groupdict())
    return moment if owner is datetime.datetime else time.strptime(moment.isoformat()[:19], "%Y-%m-%dT%H:%M:%S")


def _pattern(token: str) -> str:
    if token.isspace():
        return r"\s+"
    if token == "%%" or not token.startswith("%"):
        return re.escape(token[0])
    if token[1:] not in _FIELDS:
        raise NotImplementedError(f"The sandbox's strptime lacks {token}. It has %{' %'.join(_FIELDS)}.")
    return f"(?P<{token[1]}>{_FIELDS[token[1]]})"


def _moment(fields: dict[str, str]) -> datetime.datetime:
    year = int(fields.get("Y", 1900))
    if "y" in fields:
        year = int(fields["y"]) + (2000 if int(fields["y"]) < 69 else 1900)
    name = fields.get("B", fields.get("b"))
    month = [each[:3] for each in _MONTHS].index(name[:3].lower()) + 1 if name else int(fields.get("m", 1))
    day = datetime.date(year, month, int(fields.get("d", 1)))
    if "j" in fields:
        day = datetime.date(year, 1, 1) + datetime.timedelta(days=int(fields["j"]) - 1)
    hour = fields.get("H")
    if "I" in fields:
        hour = str(int(fields["I"]) % 12 + (12 if fields.get("p", "").lower() == "pm" else 0))
    clock = _clock(hour, fields.get("M"), fields.get("S"), fields.get("f"), fields.get("z"))
    return datetime.datetime(day.year, day.month, day.day, *clock)


def _clock(hour: Any, minute: Any, second: Any, fraction: Any, offset: Any) -> list[Any]:
    microsecond = int((fraction or "").ljust(6, "0")[:6])
    return [int(hour or 0), int(minute or 0), int(second or 0), microsecond, _zone(offset) if offset else None]


def _zone(offset: str) -> datetime.timezone:
    digits = offset[1:].replace(":", "").ljust(6, "0")
    seconds = int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])
    return datetime.timezone(datetime.timedelta(seconds=-seconds if offset[0] == "-" else seconds)) if seconds else UTC


def fromisoformat(owner: Any, text: Any) -> Any:
    if not isinstance(owner, type) or owner not in _ISO_FORMS:
        return owner.fromisoformat(text)
    if not isinstance(text, str):
        raise TypeError("fromisoformat: argument must be str")
    if text[:4].isdigit() and "W" in text[4:6]:
        raise NotImplementedError("The sandbox can't read a week date. Add weeks to the Monday of the first week.")
    found = _ISO_FORMS[owner].fullmatch(text)
    if not found:
        raise ValueError(f"Invalid isoformat string: {text!r}")
    parts = found.groups()
    day = [] if owner is datetime.time else [int(parts[0]), int(parts[2]), int(parts[3])]
    return owner(*day) if owner is datetime.date else owner(*day, *_clock(*parts[-5:]))


def isocalendar(day: Any) -> Any:
    if not isinstance(day, datetime.date):
        return day.isocalendar()
    return IsoCalendarDate(*map(int, day.strftime("%G %V %u").split()))


def timedelta(kind: Any, *args: Any, **kwargs: Any) -> Any:
    """The sandbox's own takes only whole numbers."""
    amounts = [*zip(_MICROSECONDS, args, strict=False), *kwargs.items()]
    if kind is not datetime.timedelta or not all(unit in _MICROSECONDS for unit, _ in amounts):
        return kind(*args, **kwargs)
    if not all(isinstance(amount, (int, float)) for _, amount in amounts):
        raise TypeError("unsupported type for a timedelta component")
    whole = sum(int(amount) * _MICROSECONDS[unit] for unit, amount in amounts)
    rest = sum((amount - int(amount)) * _MICROSECONDS[unit] for unit, amount in amounts)
    days, microseconds = divmod(whole + round(rest), _MICROSECONDS["days"])
    return datetime.timedelta(days=days, microseconds=microseconds)
