"""The command of every rule: `python -IS client.py RULE --NAME FILE ... --output FILE`.

During a run it only hands its arguments to a warm worker, so it imports next to nothing. Started by hand, it
does the job itself.
"""

# The public modules `os`, `signal` and `socket` would double the time that this takes.
import _signal
import _socket
import posix
import sys

SOCKET_VARIABLE = "ERSPUD_SOCKET"


def main() -> int:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # no traceback on Ctrl-C
    connection = _socket.socket(_socket.AF_UNIX)
    if connection.connect_ex(posix.environ.get(SOCKET_VARIABLE.encode(), b"/dev/null")):
        posix.execv(
            sys.executable, [sys.executable, "-P", "-m", "erspud.experiment.running.jobs", *sys.argv[1:]]
        )
    request = "\0".join([posix.getcwd(), *sys.argv[1:]])
    connection.sendall(request.encode(sys.getfilesystemencoding(), "surrogateescape"))
    connection.shutdown(_socket.SHUT_WR)
    reply = b"".join(iter(lambda: connection.recv(4096), b""))  # the exit status, then what to print
    posix.write(2, reply[1:])
    return reply[0] if reply else 1


if __name__ == "__main__":
    posix._exit(main())
