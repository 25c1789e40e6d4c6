"""Each vehicle's secret address for phones. A running system notices a change at once."""

import fcntl
import io
import ipaddress
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from driveprint.errors import DriveprintError
from driveprint.home import home_folder, private_file, replacing

_TOKEN_BYTES = 16


class _Saved(msgspec.Struct):
    tokens: dict[str, str] = {}
    """By vehicle."""
    revoked: set[str] = set()
    """The vehicles whose token was revoked, and which get no new one unless a person asks."""
    base_url: str | None = None
    """Where the system last listened."""


class PhoneTokens:
    def __init__(self, home: Path | None = None) -> None:
        self._path = home_folder(home) / "phones.json"

    def vehicles(self) -> list[str]:
        return sorted(self._read().tokens)

    def vehicle_of(self, token: str) -> str | None:
        given, tokens = token.encode(errors="replace"), self._read().tokens
        found = [
            name for name, own in tokens.items() if secrets.compare_digest(own.encode(), given)
        ]
        return found[0] if found else None

    def address(self, vehicle: str) -> str:
        saved = self._read()
        if vehicle not in saved.tokens:
            raise _no_address(vehicle)
        return f"{saved.base_url or 'http://HOST:PORT'}/{saved.tokens[vehicle]}"

    def issue(self, vehicle: str, *, unless_revoked: bool = False) -> None:
        """Give a vehicle a token, unless it has one."""
        with self._changing() as saved:
            if not (unless_revoked and vehicle in saved.revoked):
                saved.revoked.discard(vehicle)
                saved.tokens.setdefault(vehicle, secrets.token_hex(_TOKEN_BYTES))

    def revoke(self, vehicle: str) -> None:
        if vehicle not in self.vehicles():
            raise _no_address(vehicle)
        with self._changing() as saved:
            saved.tokens.pop(vehicle, None)
            saved.revoked.add(vehicle)

    def note_listener(self, host: str, port: int) -> str:
        """Returns the start of every address, with a host that a phone can reach."""
        host = _own_address() if host in ("0.0.0.0", "::") else host
        with self._changing() as saved:
            saved.base_url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
            return saved.base_url

    def card(self, vehicle: str) -> str:
        """A vehicle's address in words and as a QR code."""
        import segno

        address, drawing = self.address(vehicle), io.StringIO()
        if self._read().base_url is None:
            return f"{vehicle}: {address}\n`driveprint up --phones` shows it with its QR code."
        segno.make(address, micro=False).terminal(drawing, compact=True, border=2)
        return f"{vehicle}: {address}\n{drawing.getvalue().rstrip()}"

    def _read(self) -> _Saved:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_Saved)
        except FileNotFoundError:
            return _Saved()
        except (OSError, ValueError, msgspec.DecodeError):
            raise DriveprintError(
                f"{self._path}: cannot be read; restore it, or remove it and add the phones anew"
            ) from None

    @contextmanager
    def _changing(self) -> Iterator[_Saved]:
        with private_file(self._path.with_suffix(".lock")).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield (saved := self._read())
            with replacing(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(saved))


def _no_address(vehicle: str) -> DriveprintError:
    return DriveprintError(f"{vehicle}: this vehicle has no address; see `driveprint phones list`")


def _own_address() -> str:
    """The first on a network that is not this machine's alone."""
    import ifaddr

    for adapter in ifaddr.get_adapters():
        if not adapter.name.startswith(("docker", "br-", "veth", "virbr")):
            for own in (each.ip for each in adapter.ips if isinstance(each.ip, str)):
                parsed = ipaddress.ip_address(own)
                if not (parsed.is_loopback or parsed.is_link_local):
                    return own
    return "127.0.0.1"
