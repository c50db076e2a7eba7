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

# Users' text, made safe for HTML.


LONG_NAME = 16


@lru_cache(maxsize=256)
def from_markdown(text: str) -> Markup:
    """The Markdown as HTML, with a link in the place of each image."""
    if not text:
        return Markup()
    from generator.site.prose import notes_as_html  # slow to load, and many sites have no notes

    return notes_as_html(text, place_image=lambda address: None)


def plain_text(text: str) -> str:
    """Markdown without its markup, on one line."""
    return from_markdown(text).striptags()


def with_code(text: str) -> Markup:
    """One of the tool's own sentences as HTML, with the names that it puts in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def breakable(name: str) -> Markup:
    """The name as HTML that, if it is long, may wrap where its parts meet."""
    escaped = escape(name)
    if len(name) <= LONG_NAME:
        return escaped
    return Markup(re.sub(r"(?<=[/_])(?=\w)", "<wbr>", escaped))


def emphasise(sentence: str, subject: str) -> Markup:
    """The sentence with its opening subject in bold, since a run's name can look like anything."""
    rest = sentence.removeprefix(subject)
    if rest == sentence:
        return escape(sentence)
    return Markup("<b>{}</b>{}").format(subject, rest)


# Users' images, and the notes that hold them, as one page refers to them.


ELSEWHERE = re.compile(r"(?i)[a-z][a-z0-9+.-]+:|//")  # an address with a scheme or a host


@dataclass(frozen=True)
class ShownImage:
    name: str
    address: str


@dataclass(frozen=True)
class PageImages:
    """`root` leads from the page to the top of the site. A one-file page `embeds` its images instead."""

    gallery: Gallery
    root: str
    embeds: bool = False

    def of_run(self, run: Identity) -> list[ShownImage]:
        """What the run's `images` name."""
        return [ShownImage(image.name, self._address(image)) for image in self.gallery.run_images(run)]

    def notes(self, text: str, run: Identity | None = None) -> Markup:
        """The config's Markdown as HTML. Its images are looked for beside the config, and then in the run's folder."""
        if "![" not in text:
            return from_markdown(text)
        from generator.site.prose import notes_as_html  # slow to load, and many sites have no notes

        config = self.gallery.config
        if run is None:
            return notes_as_html(text, partial(self.place, [config.folder], config.place("description")))
        return notes_as_html(text, partial(self.place, [config.folder, folder_of(run)], f"{run.name}: `notes`"))

    def place(self, folders: Sequence[Path], named_by: str, typed_address: str) -> str | None:
        """The address for an image in Markdown, which is looked for in each folder. None if it is not to be shown."""
        if ELSEWHERE.match(typed_address):
            return None
        candidates = [folder / name for name in _file_names(typed_address) for folder in folders]
        existing = [path for path in candidates if os.path.isfile(path)]
        image = self.gallery.image((existing or candidates)[0], named_by)
        if image is None:
            return None
        return self._address(image)

    def in_own_block(self, html: Markup) -> Markup:
        """A block of the user's own HTML. In a one-file page, the images of `static` replace their addresses."""
        if not self.embeds:
            return html
        text = str(html)
        paths = self.gallery.static_paths
        for site_path in sorted(paths, key=len, reverse=True):  # one name may begin with another
            address = self.root + site_path
            if address not in text or not is_image(paths[site_path]):
                continue
            image = self.gallery.image(paths[site_path], self.gallery.config.place("static"))
            if image is not None:
                text = text.replace(address, image.data_url)
        return Markup(text)

    def _address(self, image: Image) -> str:
        if self.embeds:
            return image.data_url
        return self.root + image.site_path


def _file_names(typed_address: str) -> list[str]:
    """What the address may mean: a file's name without an ending such as `?raw=true`, or else all of it."""
    without_ending = re.split(r"[?#]", typed_address)[0]
    return [os.path.expanduser(unquote(address)).replace("\\", "/") for address in (without_ending, typed_address)]
