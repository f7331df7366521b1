"""Runs the filters on a clip, and writes a before-and-after video and sheet. See `demo`."""

import sys
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import PIL.Image
import scene
from frames import Image, feeding, frame_rate, from_sample, run
from PIL import ImageDraw, ImageFont
from recipe import Gst, open_file, pull_samples, wait_for_end

FRAMES = 25
DISPARITIES = 48
OUTPUT = Path("demo-output")
BOXES = OUTPUT / "boxes.txt"
FRAME_SIZE = scene.WIDTH, scene.HEIGHT
# Four rows of two pairs make a sheet of 1920x1080.
PANEL_SIZE = 472, 266
PAIR_MARGINS = (2, 2), (8, 8), (0, 0)


@dataclass(frozen=True)
class Step:
    element: str
    properties: dict[str, object]
    before_label: str
    inputs: list[Image]

    def label(self) -> str:
        settings = (f"{key}={value}" for key, value in self.properties.items() if value != BOXES)
        return " ".join([self.element, *settings])


def decode(path: str) -> list[Image]:
    """The first frames, letterboxed to the scene's size."""
    size = f"width={scene.WIDTH},height={scene.HEIGHT},pixel-aspect-ratio=1/1"
    pipeline = open_file(
        path,
        f"deinterlace ! videoscale ! videoconvert ! video/x-raw,format=BGR,{size} ! "
        "appsink name=sink sync=false max-buffers=2",
    )
    frames = [from_sample(sample) for sample in islice(pull_samples(pipeline), FRAMES)]
    return frames or sys.exit(f'Cannot use "{path}" as video: it has no frames.')


def plan(left: list[Image], right: list[Image]) -> list[Step]:
    random = np.random.default_rng(0)
    noisy = [scene.with_grain(frame, random) for frame in left]
    panned = scene.panned(left)
    dusty = [scene.with_dust(frame, random) for frame in panned]
    despeckle = {"lookahead": 1, "threshold": 20, "motion": "true"}
    follow = {"method": "pixelate", "follow": "true", "hold": FRAMES, "detections-location": BOXES}
    pairs = [np.hstack(views) for views in zip(left, right, strict=True)]
    flare = {"kernel": "star", "adapt": 1, "size": 0.3, "ghosts": 4}
    stereo: dict[str, object] = {"disparities": DISPARITIES}
    return [
        Step("cudablur", {"sigma": 6}, "input", left),
        Step("cudamedian3d", despeckle, "a pan with dust", dusty),
        Step("cudanlm", {}, "with a camera's noise", noisy),
        Step("cudadenoise", {"lookahead": 2}, "with a camera's noise", noisy),
        Step("cudaflare", flare, "input", left),
        Step("cudaredact", follow, "a pan, with two boxes in its first frame alone", panned),
        Step("cudastereocost", {**stereo, "cost": "census"}, "left of two views", pairs),
        Step("cudastereo", {**stereo, "output": "color"}, "left of two views", pairs),
    ]


def viewable(output: Image) -> Image:
    """A cost volume is shown as its cheapest disparity."""
    if output.ndim == 3:
        return output
    best = output.reshape(DISPARITIES, scene.HEIGHT, -1).argmin(axis=0) * 255 // DISPARITIES
    return np.dstack([best.astype(np.uint8)] * 3)


def labelled(frame: Image, text: str, size: tuple[int, int]) -> Image:
    picture = PIL.Image.fromarray(np.ascontiguousarray(frame[:, : scene.WIDTH])).resize(size)
    font = ImageFont.truetype("DejaVuSans.ttf", 15)
    ImageDraw.Draw(picture).text((8, 6), text, "white", font, stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


def before_and_after(step: Step, index: int, output: Image, size: tuple[int, int]) -> Image:
    before = labelled(step.inputs[index], step.before_label, size)
    return np.hstack([before, labelled(viewable(output), step.label(), size)])


def back_end() -> str:
    """An element that has to run on the CPU says so in a warning."""
    pipeline = Gst.parse_launch("videotestsrc ! cudablur ! fakesink")
    pipeline.set_state(Gst.State.PAUSED)
    warning = pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING)
    pipeline.set_state(Gst.State.NULL)
    return f"cpu ({warning.parse_warning()[0].message})" if warning else "cuda"


def save(video: list[Image], pairs: list[Image]) -> None:
    sheet = np.vstack([np.hstack(pairs[i : i + 2]) for i in range(0, len(pairs), 2)])
    PIL.Image.fromarray(np.ascontiguousarray(sheet[:, :, ::-1])).save(OUTPUT / "sheet.png")
    pipeline = feeding(
        video,
        "videoconvert ! video/x-raw,format=I420 ! x264enc pass=qual quantizer=18 bitrate=50000 "
        "speed-preset=veryfast ! mp4mux ! filesink name=output",
    )
    pipeline.get_by_name("output").set_property("location", str(OUTPUT / "demo.mp4"))
    wait_for_end(pipeline)
    pipeline.set_state(Gst.State.NULL)
    print(f"Wrote {OUTPUT / 'demo.mp4'} and {OUTPUT / 'sheet.png'}")


def main() -> None:
    if len(sys.argv) > 1:
        left = decode(sys.argv[1])
        right = [scene.floating_disc(frame) for frame in left]
    else:
        print("Drawing a scene...", flush=True)
        left, right = ([scene.view(i, shift) for i in range(FRAMES)] for shift in (0, 1))
    print(f"Back end: {back_end()}\n{len(left)} frames of {scene.WIDTH}x{scene.HEIGHT}")

    OUTPUT.mkdir(exist_ok=True)
    BOXES.write_text("1,1,70,110,110,110\n1,2,330,90,80,130\n")
    video: list[Image] = []
    pairs = []
    steps = plan(left, right)
    for number, step in enumerate(steps, 1):
        print(f"[{number}/{len(steps)}] {step.element:15}", end="", flush=True)
        outputs, _ = run(step.element, step.inputs, **step.properties)
        print(f"{frame_rate(step.element, step.inputs, **step.properties):8.0f} frames a second")
        video += (before_and_after(step, i, out, FRAME_SIZE) for i, out in enumerate(outputs))
        middle = len(outputs) // 2
        pair = before_and_after(step, middle, outputs[middle], PANEL_SIZE)
        pairs.append(np.pad(pair, PAIR_MARGINS))
    save(video, pairs)


if __name__ == "__main__":
    main()
