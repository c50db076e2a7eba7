"""The program that `rendering` starts: it reads a Vega-Lite spec, and writes an image in the named format."""

import sys

import vl_convert

PIXELS_PER_POINT = 2  # so that a PNG is sharp on a dense screen


def convert(spec: str, image_format: str) -> bytes:
    if image_format == "png":
        return vl_convert.vegalite_to_png(spec, scale=PIXELS_PER_POINT, allowed_base_urls=[])
    if image_format == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(convert(sys.stdin.read(), sys.argv[1]))
    except ValueError as error:
        sys.exit(" ".join(str(error).splitlines()[:2]))  # the rest is a JavaScript stack
