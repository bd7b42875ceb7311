"""The `wscore` command. Whatever stops it is said in one line."""

import argparse
import asyncio
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from difflib import get_close_matches
from pathlib import Path
from typing import get_args

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from wscore.errors import Problem
from wscore.server import logs
from wscore.server.callers import Scope
from wscore.server.db.database import Database
from wscore.server.db.migrate import migrate
from wscore.server.keys import service as keys
from wscore.server.operations import commands
from wscore.server.settings import Settings
from wscore.version import __version__

_DRAIN_SECONDS = 25


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    settings = _settings()
    os.umask(0o077)
    try:
        options.run(settings, options)
    except Problem as problem:
        sys.exit(f"wscore: {problem.detail}")
    except SQLAlchemyError as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        where = "WSCORE_DATABASE_URL" if settings.database_url else "WSCORE_DATA_DIR"
        sys.exit(f"wscore: the database ({where}): {reason}")
    except OSError as error:
        sys.exit(f"wscore: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wscore", description="Scoring and clustering service.")
    parser.add_argument("--version", action="version", version=__version__)
    top = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = top.add_parser("serve", help="serve the API and run jobs")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=_between(1, 65535), default=8000)
    serve.add_argument("--workers", type=_between(1, 256), default=1, help="server processes")
    serve.add_argument("--demo", action="store_true", help="load example models and data")
    serve.set_defaults(run=_serve)

    top.add_parser("worker", help="run jobs only").set_defaults(run=_work)

    backup = top.add_parser("backup", help="write the whole database to one file")
    backup.add_argument("file", type=Path)
    backup.set_defaults(run=commands.back_up)

    restore = top.add_parser("restore", help="fill an empty database from a backup")
    restore.add_argument("file", type=Path)
    restore.set_defaults(run=commands.restore)

    on_keys = top.add_parser("keys", help="manage keys without having one")
    actions = on_keys.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="make a key and show it once")
    create.add_argument("name")
    create.add_argument("scopes", nargs="+", choices=get_args(Scope))
    create.add_argument("--alias", action="append", help="limit the key to it; may be repeated")
    create.add_argument("--expires-at", metavar="TIME", help="such as 2030-01-31, in UTC")
    create.set_defaults(run=commands.create_key)
    actions.add_parser("list", help="one line for each key").set_defaults(run=commands.list_keys)
    revoke = actions.add_parser("revoke", help="revoke a key by its id")
    revoke.add_argument("id")
    revoke.set_defaults(run=commands.revoke_key)
    return parser


def _between(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"it must be from {low} to {high}")
        return int(text)

    return number


def _settings() -> Settings:
    # A misspelt WSCORE_DATABASE_URL would quietly put decisions in SQLite. Only near misses are
    # refused, since Kubernetes sets the likes of WSCORE_PORT by itself.
    known = [name.upper() for name in Settings.model_fields]
    for variable in os.environ:
        name = variable.removeprefix("WSCORE_")
        meant = get_close_matches(name, known, cutoff=0.7) if name != variable else []
        if meant and name not in known:
            sys.exit(f"wscore: {variable}: no such setting; did you mean WSCORE_{meant[0]}?")
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        sys.exit(f"wscore: WSCORE_{str(fault['loc'][0]).upper()}: {message}")


def _prepare(settings: Settings) -> None:
    """Make the data folder, the admin key and the tables."""
    try:
        settings.scratch_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.scratch_dir).close()
        keys.admin_key(settings)
    except OSError as error:
        sys.exit(f"wscore: WSCORE_DATA_DIR: cannot use {settings.data_dir}: {error.strerror}")
    with closing(Database(settings.database)) as db:
        migrate(db)
        if settings.retention_days:
            db.allow_shrinking()


def _check_address(host: str, port: int) -> None:
    """Before the demo loads, and before a server that cannot listen takes any job."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        sys.exit(f"wscore: cannot listen on {host}:{port}: {error.strerror}; see --host and --port")


def _serve(settings: Settings, options: argparse.Namespace) -> None:
    import uvicorn

    _check_address(options.host, options.port)
    _prepare(settings)
    if options.demo:
        from wscore.server.demo.loading import load_demo  # loads FastAPI

        load_demo(settings, f"http://{options.host}:{options.port}")
    # Once it has drained, uvicorn raises the signal again. A clean stop is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    logs.configure()
    logs.write("info", "starting", host=options.host, port=options.port, version=__version__)
    with ExitStack() as cleanup:
        if options.workers > 1:
            shared = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="wscore-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "wscore.server.main:create_app",
            factory=True,
            host=options.host,
            port=options.port,
            workers=options.workers,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http="wscore.server.scoring.direct:ScoringConnection",
            ws="none",
            lifespan="on",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=30,
        )


def _work(settings: Settings, _options: argparse.Namespace) -> None:
    from wscore.server.lifespan import running  # loads uvicorn and NumPy

    if not settings.job_slots:
        sys.exit("wscore: WSCORE_JOB_SLOTS: a worker needs at least 1")
    _prepare(settings)

    async def until_stopped() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with running(settings):
            logs.write("info", "worker started", slots=settings.job_slots, version=__version__)
            await stopped.wait()

    logs.configure()
    asyncio.run(until_stopped())
