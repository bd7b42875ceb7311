import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.library.example import CODE, PRINTED
from tests.servers import ROOT, Server, require
from tests.shortcuts import score


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pins(name):
    return dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements" / name).read_text(), re.M))


def test_the_pins_satisfy_the_project_and_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    runtime, dev = pins("runtime.txt"), pins("dev.txt")
    assert runtime.items() <= dev.items()
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    for pinned, wanted in ((runtime, project["dependencies"]), (dev, extras)):
        for requirement in map(Requirement, wanted):
            assert pinned[requirement.name] in requirement.specifier


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_migrates_and_serves_from_anywhere(source, tmp_path):
    """The libraries are borrowed from this environment, so that no network is needed."""
    pip, offline = (
        (sys.executable, "-m", "pip"),
        ("--no-deps", "--no-build-isolation", "--no-index"),
    )
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    for folder in ("app", "migrations"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, copy)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = (require(shutil.which("git"), "git"), "-C", copy)
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy")
        package = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    run(venv / "bin" / "python", "-m", "pip", "install", *offline, "--ignore-installed", package)
    shutil.rmtree(copy)
    where = run(
        venv / "bin" / "python", "-c", "import wscore; print(wscore.__file__)", cwd=tmp_path
    )
    assert where.startswith(str(packages))

    assert run(venv / "bin" / "python", "-c", CODE, cwd=tmp_path) == PRINTED

    # A stray module of the same name in the working folder must not be picked up.
    (tmp_path / "wscore.py").write_text("raise SystemExit('the wrong one')")
    command, cache = str(venv / "bin" / "wscore"), str(tmp_path / "cache")
    server = Server(tmp_path / "data", "--demo", command=command, XDG_CACHE_HOME=cache)
    try:
        api = server.start().client
        assert score(api, "bank", [0, 1, 0, 5, 4])["w"][0]["value"] == pytest.approx(-2.47743)
        for path in ("/", "/docs", "/v1/models/loans/report"):
            assert api.get(path).is_success, path
    finally:
        server.stop()
