"""The address of an MQTT broker, and a client for it. The MQTT source and sink share these."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from driveprint.errors import DriveprintError

if TYPE_CHECKING:
    from paho.mqtt.client import Client

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_TLS_FILES = ("ca", "cert", "key")
_LONGEST_RECONNECT_DELAY_S = 30
# It never quotes the URL, which may hold a password.
_FORM = (
    "write the MQTT broker as mqtt://USER:PASSWORD@HOST:PORT/PREFIX, or as mqtts://... for TLS; "
    "only the host is required, and / ? # in a password are written %2F %3F %23"
)


@dataclass(frozen=True)
class MqttAddress:
    host: str
    port: int
    tls: bool = False
    prefix: str = ""
    """The start of the topics, with no slash at either end."""
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls_files: dict[str, str] = field(default_factory=dict)
    """An authority's certificate (`ca`), and the client's own (`cert` and `key`)."""

    @classmethod
    def parse(cls, url: str) -> Self:
        """From `mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX][?ca=FILE&cert=FILE&key=FILE]`."""
        try:
            parts = urlsplit(url.strip())
            port = parts.port or _PORTS.get(parts.scheme)
            (parts.hostname or "").encode("idna")
        except ValueError:
            raise DriveprintError(_FORM) from None
        is_cut = parts.fragment or "@" in parts.path + parts.query
        if parts.scheme not in _PORTS or not parts.hostname or not port or is_cut:
            raise DriveprintError(_FORM)
        tls, files = parts.scheme == "mqtts", dict(parse_qsl(parts.query, keep_blank_values=True))
        if files.keys() - set(_TLS_FILES if tls else ()):
            raise DriveprintError(
                "an MQTT address takes only ca, cert and key, and only with mqtts"
            )
        if set(prefix := unquote(parts.path).strip("/")) & set("+#\0"):
            raise DriveprintError("an MQTT prefix cannot hold + or #; choose another")
        user, password = (text and unquote(text) for text in (parts.username, parts.password))
        return cls(parts.hostname, port, tls, prefix, user, password, files)

    def __str__(self) -> str:
        """Without the user and the password."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def client(self, client_id: str = "") -> "Client":
        """A client with the credentials and TLS set, which has not connected yet.

        After `connect_async(host, port)` and `loop_start()`, it reconnects by itself.
        """
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, client_id)
        client.reconnect_delay_set(1, _LONGEST_RECONNECT_DELAY_S)
        if self.user:
            client.username_pw_set(self.user, self.password)
        if self.tls:
            try:
                authority, certificate, key = map(self.tls_files.get, _TLS_FILES)
                client.tls_set(authority, certificate, key)
            except (OSError, ValueError, TypeError) as error:
                files = ", ".join(self.tls_files.values())
                raise DriveprintError(f"{files}: cannot be used for TLS ({error})") from None
        return client
