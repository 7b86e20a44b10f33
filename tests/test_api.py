import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import slide_sequencer
from slide_sequencer.sample import shuffled_sample


@pytest.fixture(scope="module")
def sample():
    return shuffled_sample(10, size=128)


@pytest.fixture(scope="module")
def folder(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    for index, image in enumerate(sample[0]):
        Image.fromarray(image).save(folder / f"{index}.png")
    return folder


def test_arrays_are_ordered_and_exported(sample, tmp_path):
    images, truth = sample
    steps = []
    result = slide_sequencer.order(np.stack(images), progress=lambda *step: steps.append(step))
    assert [truth[index] for index in result.indices] in (list(range(10)), list(range(9, -1, -1)))
    assert steps
    done = slide_sequencer.export(result, tmp_path / "x.ome.tif", spacing=30, interval=3)
    np.testing.assert_array_equal(tifffile.imread(done.out), np.stack(images)[result.indices])
    assert done.stack.spacing == 30


@pytest.mark.parametrize("name", ["order.csv", "work.sequencer.json"])
def test_saved_work_opens_and_scores_as_the_same(folder, tmp_path, name):
    result = slide_sequencer.order(folder)
    slide_sequencer.save(result, tmp_path / name)
    assert slide_sequencer.open(tmp_path / name).arrangement == result.arrangement
    assert slide_sequencer.score(result, tmp_path / name).wrong_joins == 0
    assert slide_sequencer.score(result, "names").wrong_joins > 3


def test_a_reference_needs_only_the_names(sample, folder, tmp_path):
    result, table = slide_sequencer.order(folder), tmp_path / "truth.csv"
    names = [f"{index}.png" for index in np.argsort(sample[1])]
    table.write_text("\n".join(["file", f"{folder.name}\\{names[0]}", *names[1:]]))
    score = slide_sequencer.score(result, table)
    assert (score.wrong_joins, len(score.sections)) == (0, 10)
    table.write_text("file\n0.png\nother.png")
    with pytest.raises(slide_sequencer.InputError, match="row 3: there is no file other"):
        slide_sequencer.score(result, table)


def test_a_series_without_poses_is_aligned_for_the_export(folder, tmp_path):
    done = slide_sequencer.export(folder, tmp_path / "x.ome.tif", align=True)
    again = slide_sequencer.open(done.table)
    assert (len(again.poses), again.settings.aligned) == (10, True)
    assert tifffile.imread(done.out).shape == slide_sequencer.Stack(again).shape


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("interval", 2.5, "a whole number"), ("pixel_size", 0, "above 0")],
)
def test_a_calibration_that_could_not_be_read_back_is_refused(
    folder, tmp_path, option, value, cause
):
    with pytest.raises(slide_sequencer.InputError, match=f"is {value}; it must be {cause}"):
        slide_sequencer.export(folder, tmp_path / "x.ome.tif", **{option: value})


def test_a_channel_is_chosen_by_name(sample):
    assert slide_sequencer.order(sample[0][:3], channel="Green").settings.channel == 1
    with pytest.raises(slide_sequencer.InputError, match="red, green, blue"):
        slide_sequencer.order(sample[0], channel=3)


def test_a_dask_cluster_gives_the_same_result(folder):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client:
        with distributed.get_task_stream(client) as tasks:
            remote = slide_sequencer.order(folder, executor=client.get_executor())
        assert tasks.data
    local = slide_sequencer.order(folder)
    assert remote.arrangement == local.arrangement
    # Workers run BLAS on one thread, which changes the last bits of a sum.
    for join, score in local.scores.items():
        assert remote.scores[join].doubtful == score.doubtful
        assert remote.scores[join].confidence == pytest.approx(score.confidence, abs=1e-4)
    for section, pose in local.poses.items():
        np.testing.assert_allclose(remote.poses[section].matrix, pose.matrix, atol=0.01)


def test_the_version_is_that_of_the_package():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    assert slide_sequencer.__version__ == project["project"]["version"]
