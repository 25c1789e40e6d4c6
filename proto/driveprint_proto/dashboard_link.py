"""The dashboard's link. It holds the token, so it lies in a private file, never on the bus."""

from pathlib import Path

from driveprint.home import private_file, replacing

LINK_FILE = "dashboard-link"


def read_link(home: Path) -> str | None:
    """The link that a dashboard of this home served last."""
    try:
        return (home / LINK_FILE).read_text(encoding="ascii", errors="replace").strip() or None
    except FileNotFoundError:
        return None


def write_link(home: Path, link: str) -> None:
    with replacing(private_file(home / LINK_FILE)) as draft:
        draft.write_text(f"{link}\n", encoding="ascii")
