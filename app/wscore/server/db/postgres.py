"""From a libpq connection string to the arguments of a connection."""

from typing import Any

from wscore.errors import Invalid

_DEFAULTS = {
    "client_encoding": "utf8",
    # With these a server that has gone is noticed in seconds, not after TCP's many minutes.
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
}


def connect_arguments(address: str) -> dict[str, Any]:
    given = _parse(address.replace("postgresql+psycopg://", "postgresql://", 1))
    if any("," in given.get(name, "") for name in ("host", "hostaddr")):
        # libpq would settle for a standby, which records no decision.
        given.setdefault("target_session_attrs", "read-write")
    # Behind a pooler the next statement may run in a session that has prepared another one under
    # the same name.
    return _DEFAULTS | given | {"prepare_threshold": None}


def _parse(address: str) -> dict[str, str]:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    # libpq's own messages quote what it took for a host or a port, which may be the password.
    malformed = Invalid(
        "WSCORE_DATABASE_URL: it must be a connection string that libpq takes, such as "
        "postgresql://user:password@host/name; percent-encode any @, :, / or % in a password"
    )
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(address).items()}
    except (ProgrammingError, UnicodeError):
        raise malformed from None
    if "@" in given.get("host", "")[1:] or given.get("port", "").strip("0123456789,"):
        raise malformed
    return given
