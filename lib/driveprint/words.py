"""Times, counts and faults as people read them, in the terminal and on pages."""


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def fault(error: Exception) -> str:
    """A failed validation with its key first, and without msgspec's `$.` path."""
    cause, _, key = str(error).partition(" - at `$.")
    return f"{key.removesuffix('`')}: {cause[0].lower()}{cause[1:]}" if key else cause
