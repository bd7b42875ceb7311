"""PgBouncer and nginx, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers import free_port, require, wait_until


def _program(name):
    return require(shutil.which(name) or shutil.which(name, path="/usr/sbin"), name)


@contextmanager
def _listening(command, port, **options):
    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(is_listening)
            yield
        finally:
            process.terminate()


@contextmanager
def pgbouncer(postgres):
    """Yields its port. It pools by transaction, and uses its few sessions in turn."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="wscore-pgbouncer-") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=wscore\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        # Like Postgres, it refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        command = [_program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        with _listening(command, port, cwd=folder, user=user):
            yield port


@contextmanager
def nginx(folder, location):
    """Yields its https address, and the certificate to trust."""
    port, certificate = free_port(), folder / "certificate.pem"
    subprocess.run(
        [
            *(_program("openssl"), "req", "-x509", "-noenc", "-subj", "/CN=test"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", folder / "key.pem", "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; "
        f"{temporary} server {{ listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; "
        f"ssl_certificate_key key.pem;\n{location}\n}} }}"
    )
    with _listening([_program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port):
        yield f"https://127.0.0.1:{port}", certificate
