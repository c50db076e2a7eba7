"""The files that a site is made from, which no command may replace."""

import filecmp
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from generator.config.schema import Config
from generator.model.errors import ReportError, UnreadableError
from generator.model.run import Identity
from generator.pipeline import Plan
from generator.readers.sidecars import is_checkpoint, is_sidecar
from generator.site.images import Gallery, Watch, is_image
from generator.site.markup import PageImages
from generator.site.write_ups import write_up_files, write_up_text
from generator.sources.read import input_paths
from generator.sources.source import Source


def run_files(source: Source) -> list[Path]:
    """Return every file that the source's runs are read from: records, sidecar files and results."""
    files = input_paths(source)
    checkpoints = [path for path in files if is_checkpoint(path.name)]
    for folder in dict.fromkeys([*checkpoints, *(state.parent for state in source.states)]):
        files += [file for file in folder.glob("*") if is_sidecar(file.name)]
    return [file for file in dict.fromkeys(files) if os.path.isfile(file)]


def refuse_to_replace_input(plan: Plan, target: Path, remedy: str) -> None:
    """Raise ReportError if writing `target` would replace one of the plan's inputs, however its path is spelt."""
    real_target = Path(os.path.realpath(target))
    if not os.path.isfile(real_target):
        return
    for source in plan.sources:
        is_input = _is_original if source.url else _is_same_file
        if any(is_input(real_target, file) for file in run_files(source)):
            raise ReportError(f"{target}: the run `{source.identity.id}` is read from it; {remedy}")
    for file, role in _site_files(plan, with_images=is_image(target) or is_image(real_target)):
        if _is_same_file(real_target, file):
            raise ReportError(f"{target}: is {role}; {remedy}")


def _is_same_file(target: Path, file: Path) -> bool:
    return os.path.isfile(file) and os.path.samefile(target, file)


def _is_original(target: Path, downloaded: Path) -> bool:
    """Tell whether a download came from this file. A URL can lead back to this machine, as `file://` does."""
    return target.name == downloaded.name and filecmp.cmp(target, downloaded, shallow=False)


def _site_files(plan: Plan, *, with_images: bool) -> Iterator[tuple[Path, str]]:
    """Yield the config and the files that it names, each with its role. Finding images means parsing Markdown."""
    config = plan.config
    if config.file:
        yield config.file, "the config"
    for file in write_up_files(config, Watch()):
        yield file, "a write-up under `pages`"
    if config.templates_folder:
        for file in config.templates_folder.glob("*.html"):
            yield file, "a template under `templates`"
    for file in Gallery(config).static_paths.values():
        yield file, "a file under `static`"
    if with_images:
        for file in _shown_images(plan):
            yield file, "an image that the site shows"


class _ImageList(Gallery):
    """A gallery that lists the images that pages ask for, and reads none of them."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.paths: list[Path] = []

    def image(self, path: Path, named_by: str) -> None:
        self.paths.append(path)


def shown_images_of(config: Config, run: Identity) -> list[Path]:
    """Return the images under the run's `images`, and those in its notes."""
    gallery = _ImageList(config)
    images = PageImages(gallery, root="")
    images.of_run(run)
    images.notes(run.notes, run)
    return gallery.paths


def _shown_images(plan: Plan) -> list[Path]:
    """Return the images under `images`, and those in notes, descriptions and write-ups."""
    from generator.site.prose import write_up_as_prose  # slow to load

    config = plan.config
    gallery = _ImageList(config)
    images = PageImages(gallery, root="")
    for source in plan.sources:
        gallery.paths += shown_images_of(config, source.identity)
    for description in (config.description, *(board.description for board in config.boards.values())):
        images.notes(description)
    for file in write_up_files(config, Watch()):
        try:
            text = write_up_text(file)
        except UnreadableError:
            continue  # `build` reports it
        origin = ([file.parent], file.name)
        write_up_as_prose(text, partial(images.place, *origin), partial(images.link, *origin))
    return gallery.paths
