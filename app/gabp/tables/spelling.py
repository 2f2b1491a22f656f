"""How people spell numbers, dates, units and gaps, and which of these a cell looks like."""

from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray


class Kind(IntEnum):
    EMPTY = 0
    GAP = 1  # NA, -, #DIV/0! and the like
    NUMBER = 2
    MEASURE = 3  # a number with letters after it: 12 kg, but also 5more
    DATE = 4
    WORD = 5


# These are gaps in any column.
ALWAYS_GAP = (
    r"(?i)^(nan|nat|null|n/a|#n/a|<na>|\\n|\?|#(div/0|value|ref|num|null|spill|calc)!|#name\?|#{3,})$"
)
# These are gaps among numbers and dates, but can name a class.
GAP = (
    ALWAYS_GAP + r"|^(na|n\.a\.?|n\.?d\.?|none|nil|missing|unknown|[-—–]+|[/\\.*_]|\.\.\.?|…|\?+"
    r"|无|空|缺|缺失|缺测|未测|未知|暂无|空值|无数据|[-+]?(inf|infinity|∞))$"
)
RULE = r"^[-=:+_─]{4,}$|^:?---:?$"

CURRENCY = "[$€£¥￥₹]"
FOOTNOTE = r"(\*+|[†‡]|\([0-9a-z]{1,2}\)|\[[0-9a-z]{1,2}\])"
SUFFIX = r"[\pL°℃℉㎡%‰$€£¥][\pL°℃/·^²³.]{0,9}[23]?"
_DIGITS = (
    r"([0-9]+([.,][0-9]+)?|[0-9]*\s*[.,]\s*[0-9]+|[0-9]+\."
    r"|[0-9]{1,3}(,[0-9]{2})*([\s.,'’]\s*[0-9]{3})+([.,][0-9]+)?|[0-9]+[.,]([0-9]{3}\s)+[0-9]{1,3})"
    r"(\s*([eE][-+]?|[dD][-+]|[×x*]\s*10\^[-+]?)[0-9]+)?"
)
_SIGNED = rf"'?[-+]?\s*{CURRENCY}?\s*-?{_DIGITS}"
NUMBER = rf"^({_SIGNED}(\s*(%|{CURRENCY})|-)?\s*{FOOTNOTE}?|{CURRENCY}?\({_SIGNED}%?\))$"
MEASURE = rf"^{_SIGNED}\s*{SUFFIX}$"

_UNIT = (
    r"([kMGmcdnµμuh]?(m|g|s|l|L|N|Pa|pa|J|W|w|Wh|wh|V|Hz|mol|bar|Ω|Nm)|[mkµμ]A|t|h|hr|min|sec|d|days?|years?|yr|K"
    r"|°[CF]?|℃|℉|㎡|deg ?[CF]?|rad|rpm|rev|r|ppm|ppb|psi|ft|in|lbs?|mph|dB|lx|hp|pcs|k?cal|(wt|vol|at)?\.?%|‰"
    r"|USD|EUR|CNY|RMB|GBP|units?|[$€£¥]|[万亿]?(元|吨|人|台|辆|件|个)|[千毫厘微]?[米克升]|公里|公斤|度|秒|分钟|小时|天|年|岁|次)"
    r"\^?-?[123²³]?"
)
UNIT = rf"{_UNIT}([/·*. ]{_UNIT})*"

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR = "(?P<year>[12][0-9]{3})"
_ANY_YEAR = "(?P<year>[12][0-9]{3}|[0-9]{2})"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,?\s*)(?P<hour>[0-9]{1,2})[:时](?P<minute>[0-9]{1,2})分?"
    r"(?::?(?P<second>[0-9]{1,2}(?:[.,][0-9]+)?)秒?)?\s*(?P<half>[ap]m)?"
    r"\s*(?:z|utc|gmt)?(?:(?P<zone_hour>[-+][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?"
)
# In the form with `first`, only the whole column tells which part is the day.
DATE_FORMS = tuple(
    f"(?i)^{form}$"
    for form in (
        rf"{_YEAR}\s?[-/.年]\s?(?P<month>[0-9]{{1,2}})\s?[-/.月]\s?{_DAY}[日号]?{_TIME}",
        rf"(?P<first>[0-9]{{1,2}})(?P<mark>[-/.])(?P<middle>[0-9]{{1,2}})[-/.]{_ANY_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ .]*{_MONTH}[-/ ,]*{_ANY_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}[-/ ,]+{_ANY_YEAR}{_TIME}",
        rf"{_YEAR}[-/ ]{_MONTH}(?:[-/ ]{_DAY}{_TIME})?",
        rf"{_MONTH}[-/ ,]+{_YEAR}",
        rf"{_YEAR}[-/年m](?P<month>0?[1-9]|1[0-2])月?",
        rf"(?P<month>0?[1-9]|1[0-2])/{_YEAR}",
        rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
    )
)

PADDING = " \t\r\n\v\f\0\xa0\u2002\u2003\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u3000\ufeff"
_NARROW = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {"−": "-", "–": "-", "。": "."}


def narrow(text: pl.Series) -> pl.Series:
    """Full-width characters as ASCII. NFKC would also turn 10² into 102."""
    text = text.str.strip_chars(PADDING)
    return text.str.replace_many(_NARROW) if text.str.contains(r"[！-～−–。]").any() else text


def matches(text: pl.Series, pattern: str) -> NDArray[np.bool_]:
    return text.str.contains(pattern).fill_null(False).to_numpy()


def to_floats(text: pl.Series) -> NDArray[np.float64]:
    return text.cast(pl.Float64, strict=False).to_numpy(writable=True)


def classify(text: pl.Series, numbers: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The kind of each cell. `numbers` is `to_floats(text)`; it gains the numbers that were only padded,
    and loses the infinite ones."""
    kinds = np.full(len(text), Kind.NUMBER, np.uint8)
    odd = np.flatnonzero(~np.isfinite(numbers))
    cells = narrow(text.gather(odd).fill_null(""))
    retried = to_floats(cells)
    plain = np.isfinite(retried)
    numbers[odd] = np.where(plain, retried, np.nan)
    odd, cells = odd[~plain], cells.filter(~plain)
    for kind, pattern in (
        (Kind.NUMBER, r"^-?[0-9]+,[0-9]+$"),
        (Kind.EMPTY, f"^$|{RULE}"),
        (Kind.GAP, GAP),
        (Kind.WORD, "^[^0-9]*$"),
        (Kind.NUMBER, NUMBER),
        *((Kind.DATE, form) for form in DATE_FORMS),
        (Kind.MEASURE, MEASURE),
    ):
        if not len(odd):
            break
        found = matches(cells, pattern)
        kinds[odd[found]] = kind
        odd, cells = odd[~found], cells.filter(~found)
    kinds[odd] = Kind.WORD
    return kinds


def is_value(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (kinds >= Kind.NUMBER.value) & (kinds <= Kind.DATE.value)
