"""Users' text and images, made safe for one page's HTML."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import unquote

from markupsafe import Markup, escape

from generator.model.run import Identity
from generator.site.images import Gallery, Image, folder_of, is_image

LONG_NAME = 16


@lru_cache(maxsize=256)
def _from_markdown(text: str) -> Markup:
    """Return the Markdown as HTML, with a link in the place of each image."""
    if not text:
        return Markup()
    from generator.site.prose import notes_as_html  # slow to load, and many sites have no notes

    return notes_as_html(text, place_image=lambda url: None)


def plain_text(text: str) -> str:
    """Return Markdown without its markup, on one line."""
    return _from_markdown(text).striptags()


def with_code(text: str) -> Markup:
    """Return one of the tool's own sentences as HTML, with the names that it puts in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def breakable(name: str) -> Markup:
    """Return the name as HTML that, if it is long, may wrap where its parts meet."""
    escaped = escape(name)
    if len(name) <= LONG_NAME:
        return escaped
    return Markup(re.sub(r"(?<=[/_])(?=\w)", "<wbr>", escaped))


def emphasise(sentence: str, subject: str) -> Markup:
    """Return the sentence with its opening subject in bold, since a run's name can look like anything."""
    rest = sentence.removeprefix(subject)
    if rest == sentence:
        return escape(sentence)
    return Markup("<b>{}</b>{}").format(subject, rest)


# Images, and the notes that hold them

ELSEWHERE = re.compile(r"(?i)[a-z][a-z0-9+.-]+:|//")  # a URL with a scheme or a host


@dataclass(frozen=True)
class ShownImage:
    name: str
    url: str


@dataclass(frozen=True)
class PageImages:
    """One page's links to users' images. `root` leads to the top of the site. A one-file page `embeds` images."""

    gallery: Gallery
    root: str
    embeds: bool = False

    def of_run(self, run: Identity) -> list[ShownImage]:
        """Return what the run's `images` name."""
        return [ShownImage(image.name, self._url(image)) for image in self.gallery.run_images(run)]

    def notes(self, text: str, run: Identity | None = None) -> Markup:
        """Convert the config's Markdown to HTML. Images are looked for beside the config, then in the run's folder."""
        if "![" not in text:
            return _from_markdown(text)
        from generator.site.prose import notes_as_html  # slow to load, and many sites have no notes

        config = self.gallery.config
        if run is None:
            return notes_as_html(text, partial(self.place, [config.folder], config.place("description")))
        folders = [config.folder, folder_of(run)]
        if run.archived_files:
            folders.append(Path(run.archived_files))
        return notes_as_html(text, partial(self.place, folders, f"{run.name}: `notes`"))

    def place(self, folders: Sequence[Path], named_by: str, typed_url: str) -> str | None:
        """Look for a Markdown image in each folder, and return its URL, or None if the image is not to be shown."""
        if ELSEWHERE.match(typed_url):
            return None
        candidates = [folder / name for name in _file_names(typed_url) for folder in folders]
        existing = [path for path in candidates if os.path.isfile(path)]
        image = self.gallery.image((existing or candidates)[0], named_by)
        if image is None:
            return None
        return self._url(image)

    def in_own_block(self, html: Markup) -> Markup:
        """Return a block of the user's own HTML. In a one-file page, the images of `static` replace their URLs."""
        if not self.embeds:
            return html
        text = str(html)
        paths = self.gallery.static_paths
        for site_path in sorted(paths, key=len, reverse=True):  # one name may begin with another
            url = self.root + site_path
            if url not in text or not is_image(paths[site_path]):
                continue
            image = self.gallery.image(paths[site_path], self.gallery.config.place("static"))
            if image is not None:
                text = text.replace(url, image.data_url)
        return Markup(text)

    def _url(self, image: Image) -> str:
        if self.embeds:
            return image.data_url
        return self.root + image.site_path


def _file_names(typed_url: str) -> list[str]:
    """Return what the URL may mean: a file's name without an ending such as `?raw=true`, or else all of it."""
    without_ending = re.split(r"[?#]", typed_url)[0]
    return [os.path.expanduser(unquote(url)).replace("\\", "/") for url in (without_ending, typed_url)]
