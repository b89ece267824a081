"""The package as a user gets it: built, installed away from the checkout, and run."""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from app.local.installation import executable
from tests.support.machine import end_everything_in, processes_in
from tests.support.shop import skus

ROOT = Path(__file__).parents[2]
SYSTEM_PYTHON = "/usr/bin/python3"


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    call(sys.executable, "-m", "uv", *arguments, umask=0o022)


@pytest.fixture
def place():
    """Unlike `tmp_path`, a folder that another user can be let into."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)
        end_everything_in(Path(folder, "shop", ".stocksync"))


@pytest.fixture
def source(place):
    """What the Dockerfile builds from: only the files that .dockerignore lets through."""
    folder = place / "source"
    folder.mkdir()
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    for path in (ROOT / line[1:] for line in lines if line.startswith("!")):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
    return folder


def install(place, *arguments, python=sys.executable):
    uv("venv", "--python", python, place / "venv")
    uv("pip", "install", "--python", place / "venv", *arguments)


def sync_once(place, shop, ozon, *, user=None):
    shop.stock_up(skus(150), ozon)
    folder = place / "shop"
    folder.mkdir()
    shutil.copy(shop.path, folder)
    options = {"env": {"HOME": str(folder)}}
    if user:
        os.chown(folder, user.pw_uid, user.pw_gid)
        options["env"]["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    # The servers' programs are those that the other tests use, to spare a download.
    options["env"]["XDG_CACHE_HOME"] = str(executable("postgres").parents[3])

    said = call(place / "venv/bin/stocksync", "run", "--once", cwd=folder, **options)

    assert ozon.stocks() == skus(150)
    assert "150" in said
    assert processes_in(folder / ".stocksync") == []


def test_an_ordinary_user_syncs_with_a_built_wheel(place, source, shop, ozon):
    python, user = sys.executable, None
    if os.geteuid() == 0:
        fits = "import sys; sys.exit(sys.version_info < (3, 11))"
        if not shutil.which(SYSTEM_PYTHON) or subprocess.call([SYSTEM_PYTHON, "-c", fits]):
            pytest.skip(f"another user needs Python 3.11 or newer in {SYSTEM_PYTHON}")
        python, user = SYSTEM_PYTHON, pwd.getpwnam("daemon")
    uv("build", "--wheel", "--out-dir", place / "dist", source)
    [wheel] = (place / "dist").glob("*.whl")
    install(place, "--constraints", ROOT / "requirements.txt", wheel, python=python)

    sync_once(place, shop, ozon, user=user)


def test_it_syncs_when_installed_from_a_git_url(place, source, shop, ozon):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost")
    call(*git, "init")
    call(*git, "add", ".")
    call(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=All")
    install(place, "--no-deps", f"git+{source.as_uri()}")
    # The wheel's test proves the list of dependencies; here they are borrowed, ready compiled.
    [packages] = place.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    sync_once(place, shop, ozon)
