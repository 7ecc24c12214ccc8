"""tests/with-containers.sh provides what these fixtures look for. `make test` calls it."""

import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import CHECKOUT, Cli


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.image)


@pytest.fixture(scope="session")
def image():
    if not os.environ.get("MITPACK_IMAGE"):
        pytest.skip("MITPACK_IMAGE does not name a built image: use `make test`")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{Path(os.environ['MITPACK_APPTAINER']).parent}:{os.environ['PATH']}")
        yield os.environ["MITPACK_IMAGE"]


@pytest.fixture(scope="session")
def slim_image(image):
    return os.environ["MITPACK_SLIM"]


@pytest.fixture(scope="session")
def flags(image):
    return subprocess.check_output([CHECKOUT / "image/apptainer-flags.sh", image], text=True).split()


@pytest.fixture(scope="session")
def enter(request):
    """The command that runs a program in the full image. While working on a suite, MITPACK_ENTER names another."""
    if os.environ.get("MITPACK_ENTER"):
        return shlex.split(os.environ["MITPACK_ENTER"])
    return ["apptainer", "--silent", "exec", *request.getfixturevalue("flags"), request.getfixturevalue("image")]


@pytest.fixture
def packed(enter, tmp_path):
    """mitpack in the image, as whoever runs the tests."""
    return Cli(tmp_path, [*enter, "mitpack"])


@pytest.fixture
def slim(slim_image, flags, tmp_path):
    return Cli(tmp_path, ["apptainer", "--silent", "run", *flags, slim_image])


@pytest.fixture
def inside(enter, tmp_path):
    """Any program in the image."""
    return Cli(tmp_path, enter)


@pytest.fixture
def user():
    return pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())


@pytest.fixture
def users_folder(user):
    """On a disk, with a space in its name, and outside pytest's folders, which only their owner can enter."""
    folder = Path(tempfile.mkdtemp(prefix="mitpack test ", dir="/var/tmp"))
    folder.chmod(0o755)
    os.chown(folder, user.pw_uid, user.pw_gid)
    yield folder
    shutil.rmtree(folder)
