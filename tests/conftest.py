import gc
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings
from npe2 import PluginManifest
from PIL import Image
from threadpoolctl import threadpool_limits
from xdist.scheduler import LoadFileScheduling

from slide_sequencer.model import (
    HandPose,
    JoinScore,
    MaskEdit,
    Move,
    Pose,
    Result,
    Run,
    Settings,
    join_of,
)
from slide_sequencer.readers import read_series

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


# Workers inherit this. They fill the cores, so more threads would only spin while they wait.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

XVFB = sys.platform == "linux" and shutil.which("Xvfb")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Run a single file, or tests of one, without the wait for workers."""
    files = {argument.partition("::")[0] for argument in config.args}
    return 0 if len(files) == 1 and files.pop().endswith(".py") else None


class OneScreen(LoadFileScheduling):
    """Gives all window tests to one worker, since a screen has one mouse and one focus."""

    def _split_scope(self, nodeid):
        return "screen" if nodeid.startswith("tests/widgets/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return None if XVFB else OneScreen(config, log)


@cache
def start_xvfb():
    """Give this process a screen of its own, which ends when the process does."""
    command = [XVFB, "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    server = subprocess.Popen([*command, "-terminate"], stdout=subprocess.PIPE)
    with server.stdout:
        os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
    threading.Thread(target=server.wait, daemon=True).start()


def pytest_runtest_setup(item):
    """Keep window tests from starting without a screen, where Qt would end the process."""
    if "qapp" not in item.fixturenames:
        return
    if XVFB:
        start_xvfb()
    elif sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        stop = pytest.fail if os.getenv("CI") else pytest.skip
        stop("needs a screen, or Xvfb to make one")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Hide what outlives a test from the collector, which napari runs for each removed layer."""
    gc.collect()
    gc.freeze()
    return (yield)


@pytest.fixture(autouse=True)
def _own_user_folders(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))


@pytest.fixture(scope="session", autouse=True)
def _manifests_are_parsed_once():
    """Otherwise napari parses each plugin's YAML again for every viewer."""
    discover = PluginManifest.discover
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PluginManifest, "discover", cache(lambda paths=(): list(discover(paths))))
        patch.setattr(PluginManifest, "from_distribution", cache(PluginManifest.from_distribution))
        yield


@pytest.fixture
def threaded():
    """Give BLAS and OpenCV several threads, so that a limit left on them shows."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with threadpool_limits(2, user_api="blas"):
        yield
    cv2.setNumThreads(before)


@pytest.fixture(scope="session")
def corpus():
    folder = Path(__file__).parents[2] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("needs the corpus of real images beside the checkout")
    return folder


@pytest.fixture(scope="session")
def bioformats():
    """Run Bio-Formats' "ImageConverter" or "ImageInfo", at about two seconds a call."""
    jar = os.getenv("BIOFORMATS_JAR", "")
    if not (shutil.which("java") and Path(jar).is_file()):
        stop = pytest.fail if os.getenv("CI") else pytest.skip
        stop("needs Java, and the path of bioformats_package.jar in BIOFORMATS_JAR")

    def run(tool, *arguments):
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
        command = [*java, "-cp", jar, f"loci.formats.tools.{tool}", "-no-upgrade", *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", input="", timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def make_folder(tmp_path):
    """Write small, distinct colour sections under some names, and return their folder."""

    def make_folder(names, folder="slides"):
        for index, name in enumerate(names):
            image = np.full((30, 40, 3), 240, np.uint8)
            image[5:25, 6:30] = np.random.default_rng(index).integers(0, 150, (20, 24, 3))
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / folder / name)
        return tmp_path / folder

    return make_folder


@pytest.fixture(scope="session")
def write_sections():
    """Write images to a new folder as s0.png, s1.png and so on, and return the folder."""

    def write_sections(folder, images, first=0):
        folder.mkdir(parents=True)
        for number, image in enumerate(images, first):
            Image.fromarray(image).save(folder / f"s{number}.png")
        return folder

    return write_sections


@pytest.fixture
def plain(make_folder):
    """Five files s1 to s5, as read."""
    return Result.as_read(read_series(make_folder([f"s{n}.bmp" for n in range(1, 6)])))


@pytest.fixture
def worked(plain):
    """The order s3 s1 gap s4 s2 with s5 set aside, and one of everything that can be decided."""
    s1, s2, s3, s4, s5 = plain.arrangement.order
    orientation = Pose(90.0, True)
    arrangement = replace(
        plain.arrangement,
        order=(s3, s1, None, s4, s2),
        aside={s5: "=torn, badly"},
        kept=frozenset([s4]),
        confirmed=frozenset([join_of(s3, s1)]),
        first=s3,
        last=s2,
        hand_poses={s1: HandPose(True), s4: HandPose(False, 12.5)},
        orientation=orientation,
        masks={s2: MaskEdit.from_strokes(np.eye(4, 5))},
    )
    poses = {s3: Pose(1.5, False, 2, -3), s1: Pose(-170.25, True), s4: Pose(12.5), s2: Pose()}
    return Result(
        plain.series,
        arrangement,
        Settings(channel=1, thickness=40.0, interval=6, pixel_size=0.325),
        scores={
            join_of(s3, s1): JoinScore(0.9, False),
            join_of(s1, s4): JoinScore(0.25, True, "gap"),
            join_of(s4, s2): JoinScore(0.75, False),
        },
        poses={section: orientation @ pose for section, pose in poses.items()},
        unsure_faces=frozenset([s2]),
        run=Run(
            "som",
            {"restarts": 3, "scaling": "range", "area": True},
            7,
            True,
            ("A note.",),
            (Move(s3, 3, 1, "fits better"),),
        ),
    )


@pytest.fixture
def names_of():
    """Return the stack of a result as the stems of its names, with - for a gap."""

    def names_of(result):
        by_id = result.series.by_id
        order = result.arrangement.order
        return " ".join(by_id[s].name.rsplit(".")[0] if s else "-" for s in order)

    return names_of


@pytest.fixture
def contents():
    """Return everything below a folder, hidden files included, with the bytes of each file."""
    return lambda folder: {p: p.is_file() and p.read_bytes() for p in folder.rglob("*")}
