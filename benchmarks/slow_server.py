"""An MLflow server on loopback, behind a relay that delays every request."""

import contextlib
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

_HOST = "127.0.0.1"
_METHODS = (b"GET /", b"POST /", b"PUT /", b"PATCH /", b"DELETE /")


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    delay = 0.0
    server_port = 0

    @property
    def uri(self) -> str:
        return f"http://{_HOST}:{self.server_address[1]}"


class _Connection(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with socket.create_connection((_HOST, self.server.server_port)) as upstream:
            answers = threading.Thread(
                target=self._copy, args=(upstream, self.request), daemon=True
            )
            answers.start()
            self._copy(self.request, upstream)
            answers.join()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if data.startswith(_METHODS):
                    time.sleep(self.server.delay)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def relayed_server(folder: Path) -> Iterator[Relay]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"],
        cwd=folder,
        env=os.environ
        | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while server.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection((_HOST, port)):
                break
            time.sleep(0.2)
        with Relay((_HOST, 0), _Connection) as relay:
            relay.server_port = port
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            yield relay
            relay.shutdown()
    finally:
        os.killpg(server.pid, 9)
