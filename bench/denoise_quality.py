#!/usr/bin/python3
"""Scores cudanlm with its defaults, and FFmpeg's and OpenCV's NLM at their best strength."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from element import Image, data_folder, run

FOREMAN_SHAPE = (288, 352)
SCORED_FRAMES = (5, 15, 25)

Denoiser = Callable[[Image, float], Image]


def psnr(pictures: Sequence[Image], references: Sequence[Image]) -> float:
    return float(np.mean([cv2.PSNR(a, b) for a, b in zip(pictures, references, strict=True)]))


def with_noise(pictures: Sequence[Image], sigma: float) -> list[Image]:
    random = np.random.default_rng(1)
    noisy = (np.rint(picture + random.normal(0, sigma, picture.shape)) for picture in pictures)
    return [np.clip(picture, 0, 255).astype(np.uint8) for picture in noisy]


def ffmpeg(arguments: Sequence[str], data: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *arguments]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def raw_input(form: str, height: int, width: int) -> list[str]:
    return ["-f", "rawvideo", "-pix_fmt", form, "-s", f"{width}x{height}", "-i", "-"]


def by_ffmpeg(picture: Image, strength: float) -> Image:
    form = "bgr24" if picture.ndim == 3 else "gray"
    output = ["-vf", f"nlmeans=s={min(strength, 30)}", "-pix_fmt", form, "-f", "rawvideo", "-"]
    data = ffmpeg([*raw_input(form, *picture.shape[:2]), *output], picture.tobytes())
    return np.frombuffer(data, np.uint8).reshape(picture.shape)


def by_opencv(picture: Image, strength: float) -> Image:
    if picture.ndim == 3:
        return np.asarray(cv2.fastNlMeansDenoisingColored(picture, None, strength, 1.5 * strength))
    return np.asarray(cv2.fastNlMeansDenoising(picture, None, strength))


def at_its_best(denoise: Denoiser, noisy: list[Image], clean: list[Image], start: float) -> str:
    """Climbs from `start` in steps of 10%."""

    def score(strength: float) -> float:
        return psnr([denoise(picture, strength) for picture in noisy], clean)

    best = (score(start), start)
    for factor in (1.1, 1 / 1.1):
        while (trial := (score(best[1] * factor), best[1] * factor))[0] > best[0]:
            best = trial
        if best[1] != start:
            break
    return f"{best[0]:.2f} at {best[1]:.1f}"


def score_photos(label: str, clean: list[Image], sigma: float) -> None:
    noisy = with_noise(clean, sigma)
    results = [run("cudanlm", [picture]) for picture in noisy]
    estimates = [element.get_property("estimated-noise") for _, element in results]
    ours = psnr([outputs[0] for outputs, _ in results], clean)
    peers = ["", ""]
    if sigma > 0:
        opencv_start = (0.45 if clean[0].ndim == 3 else 0.9) * sigma
        peers = [
            at_its_best(by_ffmpeg, noisy, clean, 0.7 * sigma),
            at_its_best(by_opencv, noisy, clean, opencv_start),
        ]
    estimate = f"{min(estimates):.1f} to {max(estimates):.1f}"
    print(f"| {label} | {sigma} | {estimate} | {ours:.2f} | {' | '.join(peers)} |", flush=True)


def decode_foreman(path: str) -> list[Image]:
    """Planar 4:2:0, each frame one array with its chroma below."""
    data = ffmpeg(["-i", path, "-frames:v", "30", "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"])
    height, width = FOREMAN_SHAPE
    return list(np.frombuffer(data, np.uint8).reshape(-1, height * 3 // 2, width))


def compressed(frames: list[Image]) -> list[Image]:
    with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
        encoder = ["-c:v", "libx264", "-crf", "26", file.name]
        ffmpeg([*raw_input("yuv420p", *FOREMAN_SHAPE), *encoder], np.array(frames).tobytes())
        return decode_foreman(file.name)


def score_foreman() -> None:
    foreman = decode_foreman(str(data_folder() / "video" / "foreman_cif.mp4"))
    clean = [foreman[i][: FOREMAN_SHAPE[0]] for i in SCORED_FRAMES]
    print(
        "\n| Foreman's luma | input | no properties | `frames=5 lookahead=2` |\n|---|---|---|---|"
    )
    for label, frames in (
        ("noise of 20", with_noise(foreman, 20)),
        ("noise of 10, then x264 at CRF 26", compressed(with_noise(foreman, 10))),
    ):
        luma = [frame[: FOREMAN_SHAPE[0]] for frame in frames]
        clips = (luma, run("cudanlm", luma)[0], run("cudanlm", luma, frames=5, lookahead=2)[0])
        scores = (psnr([clip[i] for i in SCORED_FRAMES], clean) for clip in clips)
        print(f"| {label} | " + " | ".join(f"{score:.2f}" for score in scores) + " |", flush=True)


def match_peers(photo: Image) -> None:
    """The sigma-r that comes closest to each peer's output, with that peer's windows."""
    (noisy,) = with_noise([photo], 20)
    print("\n| Peer | closest `sigma-r` | dB between the two |\n|---|---|---|")
    peers = (("FFmpeg `s`", by_ffmpeg, 7), ("OpenCV `h`", by_opencv, 10))
    for name, denoise, search in peers:
        for strength in (10, 20):
            theirs = denoise(noisy, strength)
            closeness, sigma = max(
                (
                    psnr(
                        run("cudanlm", [noisy], sigma_r=s, search_radius=search, patch_radius=3)[0],
                        [theirs],
                    ),
                    s,
                )
                for s in strength * np.arange(4, 8.1, 0.25)
            )
            print(f"| {name} = {strength} | {sigma:g} | {closeness:.1f} |", flush=True)


def main() -> None:
    color = [cv2.imread(str(path)) for path in sorted((data_folder() / "photos").glob("*.png"))]
    gray = [cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) for photo in color]
    print("| Photos | noise | our estimate | cudanlm | FFmpeg, best `s` | OpenCV, best `h` |")
    print("|---|---|---|---|---|---|")
    for sigma in (0, 5, 10, 20, 40):
        score_photos("gray", gray, sigma)
    score_photos("colour", color, 20)
    score_foreman()
    match_peers(gray[0])


if __name__ == "__main__":
    main()
