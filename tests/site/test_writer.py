import errno
import json
import os
import shutil

import pytest

import generator
from generator import ReportError
from generator.model.summary import MANIFEST
from generator.site import writer
from tests.runs import REPORTED, falling, scored, snapshot, write


@pytest.fixture
def site(tmp_path, build):
    """A built site of runs `a` and `b`, after which `b` was replaced by `c`."""
    write(tmp_path / "runs" / "a")
    write(tmp_path / "runs" / "b")
    build()
    shutil.rmtree(tmp_path / "runs" / "b")
    write(tmp_path / "runs" / "c", scored(0.7, loss=falling(seed=1)))
    return tmp_path / "site"


def test_pages_of_removed_runs_go_and_users_files_stay(site, build):
    for name in ("CNAME", "runs/a/mine.txt"):
        (site / name).write_text("mine")
    build()
    assert sorted(os.listdir(site / "runs")) == ["a", "c"]
    assert (site / "CNAME").read_text() == (site / "runs/a/mine.txt").read_text() == "mine"


def test_a_file_that_the_build_did_not_write_is_never_replaced(site, build):
    (site / "runs" / "c").mkdir()
    (site / "runs" / "c" / "index.html").write_text("mine")
    before = snapshot(site)
    with pytest.raises(ReportError, match="not written by this tool"):
        build()
    assert snapshot(site) == before


def test_a_site_that_was_copied_without_its_manifest_is_refused_with_that_files_name(site, build):
    (site / MANIFEST).unlink()
    before = snapshot(site)
    with pytest.raises(ReportError, match=r"lacks \.trainer-report\.json"):
        build()
    assert snapshot(site) == before


def test_the_list_of_files_can_claim_nothing_else(site, build, tmp_path):
    (tmp_path / "outside").write_text("mine")
    (site / "CNAME").write_text("mine")
    listed = json.loads((site / MANIFEST).read_text())
    listed["files"] += ["../outside", "runs/../../outside", str(tmp_path / "outside"), "CNAME"]
    (site / MANIFEST).write_text(json.dumps(listed))
    build()
    assert (tmp_path / "outside").read_text() == (site / "CNAME").read_text() == "mine"


def test_an_output_folder_that_holds_inputs_is_refused_and_one_beside_them_is_shared(tmp_path):
    folder = shutil.copytree(REPORTED / "output-dir-holds-inputs", tmp_path / "copy")
    before = snapshot(folder)
    with pytest.raises(ReportError, match="holds an input"):
        generator.build_site(folder / "site_config.yaml")
    assert snapshot(folder) == before
    for _ in range(2):
        generator.build_site(folder / "site_config.shared.yaml")
    assert before.items() < snapshot(folder).items()


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), ReportError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_old_site_whole(site, build, monkeypatch, fault, raised):
    before = snapshot(site)
    stage = writer.Site.stage

    def failing(self, path, content):
        if path == "summary.json":
            raise fault
        stage(self, path, content)

    monkeypatch.setattr(writer.Site, "stage", failing)
    with pytest.raises(raised):
        build()
    assert snapshot(site) == before


@pytest.mark.parametrize("moves", [0, 1, 4, 12])
def test_a_commit_that_breaks_off_is_put_right_by_the_next_build(site, build, tmp_path, monkeypatch, moves):
    index, replace, done = (site / "index.html").read_bytes(), os.replace, []

    def failing(source, target):
        if len(done) == moves:
            raise KeyboardInterrupt
        done.append(replace(source, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(os, "replace", failing)
        build()
    assert (site / "index.html").read_bytes() == index
    build()
    generator.build_site({"runs": [tmp_path / "runs"]}, output=tmp_path / "fresh")
    assert snapshot(site) == snapshot(tmp_path / "fresh")


def test_a_failed_first_build_leaves_no_folder(tmp_path):
    (write(tmp_path / "run") / "trainer_state.json").write_text("")
    with pytest.raises(ReportError, match="empty"):
        generator.build_site({"runs": [tmp_path / "run"]}, output=tmp_path / "deep" / "site")
    assert not (tmp_path / "deep").exists()
