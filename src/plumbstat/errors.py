"""The errors that a user can mend, and the phrases their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the job or the data. The message gives the place, the finding and the fix."""


@contextmanager
def placed(place: object) -> Iterator[None]:
    """Begin the message of any InputError with the file or key that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def listing(values: Iterable[object], most: int = 8) -> str:
    """Join values for a message, as in "a, b and 3 more"."""
    names = [str(value) for value in values]
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a mistyped word, or else lists the choices."""
    spellings = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return f"The choices are {listing(spellings.values(), most=20)}."


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"
