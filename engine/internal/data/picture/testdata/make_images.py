"""Write the test images: one made-up picture in many forms, and what Pillow makes of them.

Each file in `lossless` holds picture.png. `pillow` holds Pillow's reading of each
file in `lossy`, and `resized` its bilinear resizing of noise.png.
Needs libjpeg's cjpeg on PATH, for the subsamplings that Pillow cannot write.
"""

import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

HERE = Path(__file__).parent
WIDTH, HEIGHT = 37, 29
ORIENTATION_TAG = 0x0112
# How a camera stores an upright picture, for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
CJPEG = {
    "444": "-sample 1x1",
    "422": "-sample 2x1",
    "440": "-sample 1x2",
    "411": "-sample 4x1",
    "3x1": "-sample 3x1",
    "1x4": "-sample 1x4",
    "mixed": "-sample 2x2,2x1,1x2",
    "small-luma": "-sample 1x1,2x2,2x2",
    "rgb": "-rgb",
    "restarts": "-restart 2B",
    "progressive": "-progressive",
    "progressive-3x2-restarts": "-progressive -sample 3x2 -restart 1",
    "gray-2x2": "-grayscale -sample 2x2",
    "gray-wide-tables": "-grayscale -quality 10",
}


def picture() -> Image.Image:
    """Smooth in colour, so that subsampling loses little, with texture in brightness."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    texture = np.random.default_rng(1).integers(-20, 21, (HEIGHT, WIDTH, 1))
    ramps = np.stack([30 + 5 * x, 30 + 6 * y, 220 - 2 * x - 3 * y], axis=2)
    return Image.fromarray((ramps + texture).astype(np.uint8))


def encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned(image: Image.Image, orientation: int, kind: str, **options: Any) -> bytes:
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    return encoded(image.transpose(STORED[orientation]), kind, exif=exif, **options)


def lossy_forms(image: Image.Image) -> dict[str, bytes]:
    source = encoded(image, "ppm")
    forms = {
        f"{name}.jpg": subprocess.check_output(["cjpeg", "-optimize", *flags.split()], input=source)
        for name, flags in CJPEG.items()
    }
    inks = np.array(image.convert("CMYK"))
    inks[..., 3] = 60
    forms["cmyk.jpg"] = encoded(Image.frombytes("CMYK", image.size, inks.tobytes()), "jpeg")
    # The same data, marked in Adobe's header as YCCK.
    transform = forms["cmyk.jpg"].index(b"Adobe") + 11
    forms["ycck.jpg"] = forms["cmyk.jpg"][:transform] + b"\x02" + forms["cmyk.jpg"][transform + 1 :]
    forms["turned-6.jpg"] = turned(image, 6, "jpeg")
    forms["lossy.webp"] = encoded(image, "webp", quality=90)
    forms["palette.gif"] = encoded(image, "gif")
    dots = image.convert("1")
    forms["fax.tiff"] = encoded(dots, "tiff", compression="group4")
    forms["fax-white-is-0.tiff"] = encoded(dots, "tiff", compression="group4", tiffinfo={262: 0})
    return forms


def lossless_forms(image: Image.Image) -> dict[str, bytes]:
    opaque = image.copy()
    opaque.putalpha(255)
    return {
        "alpha.png": encoded(opaque, "png"),
        "plain.bmp": encoded(image, "bmp"),
        "lzw.tiff": encoded(image, "tiff", compression="tiff_lzw"),
        "turned-8.tiff": turned(image, 8, "tiff"),
        "turned-6.webp": turned(image, 6, "webp", lossless=True),
    } | {f"turned-{orientation}.png": turned(image, orientation, "png") for orientation in STORED}


def write(name: str, content: bytes) -> None:
    (HERE / name).parent.mkdir(exist_ok=True)
    (HERE / name).write_bytes(content)


def main() -> None:
    image = picture()
    write("picture.png", encoded(image, "png"))
    for name, content in lossless_forms(image).items():
        write(f"lossless/{name}", content)
    for name, content in lossy_forms(image).items():
        write(f"lossy/{name}", content)
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        write(f"pillow/{name}.png", encoded(upright.convert("RGB"), "png"))

    noise = Image.fromarray(np.random.default_rng(2).integers(0, 256, (21, 34, 3), dtype=np.uint8))
    write("noise.png", encoded(noise, "png"))
    for width, height in [(9, 8), (1, 1), (50, 6), (34, 30)]:
        resized = noise.resize((width, height), Image.Resampling.BILINEAR)
        write(f"resized/{width}x{height}.png", encoded(resized, "png"))
    write("resized/gray.png", encoded(noise.convert("L"), "png"))


if __name__ == "__main__":
    main()
