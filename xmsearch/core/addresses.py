"""Addresses without their secrets, for messages and logs."""

import re
from urllib.parse import urlsplit

_HIDDEN = "***"
_ADDRESS = re.compile(r"(?<![\w+.\-])[\w+.\-]+://\S+")
_SECRET_OPTION = re.compile(r"(?i)(password|passwd|pwd|token|secret|key|signature|\bsig)=[^&\s]+")


def without_login(address: str, replacement: str = "") -> str:
    """The address without its user's name and password. The name goes too, since a token can stand in its place.

    >>> without_login("http://ada@uni.edu:secret@host:5000/mlflow")
    'http://host:5000/mlflow'
    """
    scheme, separator, rest = address.partition("://") if "://" in address else ("", "", address)
    # People leave "/", "?" and "#" unescaped in passwords, so the login ends at the last "@" of all.
    login, _, place = rest.rpartition("@")
    if not login or _is_path(address):
        return address
    return f"{scheme}{separator}{replacement}{place}"


def redact_address(address: str) -> str:
    """One address, with or without a scheme, as it may be shown.

    >>> redact_address("token@head:8265")
    '***@head:8265'
    """
    return without_login(_SECRET_OPTION.sub(rf"\1={_HIDDEN}", address), f"{_HIDDEN}@")


def redact(text: str) -> str:
    """Hide the logins and secret options of every address in a message.

    >>> redact("cannot reach postgresql://ada:secret@db/runs?password=other now")
    'cannot reach postgresql://***@db/runs?password=*** now'
    """
    text = _SECRET_OPTION.sub(rf"\1={_HIDDEN}", text)
    return _ADDRESS.sub(lambda found: redact_address(found[0]), text)


def _is_path(address: str) -> bool:
    """Whether it has no host, as in ``sqlite:////home/ada@uni/mlflow.db``."""
    try:
        parts = urlsplit(address)
    except ValueError:  # a bracket in a password
        return False
    return not parts.netloc and parts.path.startswith("/")
