"""Write affine.json: images put through Keras's random transform by scipy.ndimage.

The matrices are those of ImageDataGenerator, which composes rotation, shift,
shear and zoom about the centre in (x, y) order, and flips the result.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage  # type: ignore[import-untyped]


@dataclass
class Transform:
    """One draw, under the names of the Go struct."""

    RotationDegrees: float = 0
    ShearDegrees: float = 0
    ShiftY: float = 0
    ShiftX: float = 0
    ZoomY: float = 1
    ZoomX: float = 1
    Flip: bool = False


CASES = {
    "rotation": ((9, 9, 1), Transform(RotationDegrees=31)),
    "shift": ((6, 11, 1), Transform(ShiftY=1.3, ShiftX=-2.6)),
    "shear": ((9, 9, 1), Transform(ShearDegrees=25)),
    "zoom": ((10, 7, 1), Transform(ZoomY=0.8, ZoomX=1.17)),
    "flip": ((4, 5, 3), Transform(Flip=True)),
    "all, wide": ((8, 13, 3), Transform(-38, 0.2, -1.5, 2.4, 1.2, 0.85, Flip=True)),
    "all, tall": ((12, 9, 3), Transform(17, -12, 2.1, 0.7, 0.9, 1.1)),
}


def translation(x: float, y: float) -> NDArray[np.float64]:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=np.float64)


def transformed(image: NDArray[np.float64], t: Transform) -> NDArray[np.float64]:
    theta, shear = np.deg2rad(t.RotationDegrees), np.deg2rad(t.ShearDegrees)
    centre_y, centre_x = image.shape[0] / 2 - 0.5, image.shape[1] / 2 - 0.5
    matrix = (
        translation(centre_x, centre_y)
        @ [[np.cos(theta), -np.sin(theta), 0], [np.sin(theta), np.cos(theta), 0], [0, 0, 1]]
        @ translation(t.ShiftX, t.ShiftY)
        @ [[1, -np.sin(shear), 0], [0, np.cos(shear), 0], [0, 0, 1]]
        @ np.diag([t.ZoomX, t.ZoomY, 1])
        @ translation(-centre_x, -centre_y)
    )
    rows_first = matrix[[1, 0, 2]][:, [1, 0, 2]]
    channels = [
        ndimage.affine_transform(channel, rows_first, order=1, mode="nearest")
        for channel in np.moveaxis(image, 2, 0)
    ]
    result = np.stack(channels, axis=2)
    return result[:, ::-1] if t.Flip else result


def main() -> None:
    random = np.random.default_rng(1)
    lines = []
    for name, (shape, transform) in CASES.items():
        image = random.integers(0, 256, shape)
        case = {
            "Name": name,
            "Shape": dict(zip("HWC", shape, strict=True)),
            "Transform": asdict(transform),
            "Pixels": image.ravel().tolist(),
            "Want": transformed(image.astype(np.float64), transform).round(3).ravel().tolist(),
        }
        lines.append(json.dumps(case))
    cases = ",\n".join(lines)
    header = f'"Generated": "by {Path(__file__).name}; do not edit"'
    Path(__file__).with_name("affine.json").write_text(f'{{{header}, "Cases": [\n{cases}\n]}}\n')


if __name__ == "__main__":
    main()
