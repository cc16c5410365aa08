"""With this folder on PYTHONPATH, every Python process refuses any address but loopback before the call is made.

XMSEARCH_GUARD_LOG names a file that collects the refusals; beside it, ``<file>.seen`` lists the processes guarded.
XMSEARCH_GUARD_ALLOW lists further addresses, separated by commas.
"""

import ipaddress
import os
import sys

_ALLOWED = {"localhost", *filter(None, os.environ.get("XMSEARCH_GUARD_ALLOW", "").split(","))}
_WITH_ADDRESS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_WITH_HOST = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def _write(suffix, line):
    if log := os.environ.get("XMSEARCH_GUARD_LOG"):
        with open(log + suffix, "a") as file:  # noqa: PTH123
            file.write(line + "\n")


def _local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host is None or host in _ALLOWED or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _guard(event, args):
    if event in _WITH_ADDRESS and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in _WITH_HOST:
        host = args[0]
    else:
        return
    if not _local(host):
        _write("", f"{event} {host} from {sys.orig_argv[:4]}")
        raise PermissionError(f"refused: {event} {host}")


sys.addaudithook(_guard)
_write(".seen", " ".join(sys.orig_argv[:4]).replace("\n", " "))
