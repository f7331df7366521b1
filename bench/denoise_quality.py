#!/usr/bin/python3
"""Scores both denoisers with their defaults, beside FFmpeg's and OpenCV's at their best strength.

Arguments choose among the tables: real, added, bitrate, grain and classic.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from element import Image, data_folder, run, with_grain

FRAMES = 20

Clip = list[Image]
Denoiser = Callable[[Clip, float], Clip]


def psnr(clips: Sequence[Clip], references: Sequence[Clip]) -> float:
    pairs = (zip(a, b, strict=True) for a, b in zip(clips, references, strict=True))
    return float(np.mean([min(cv2.PSNR(a, b), 60) for pair in pairs for a, b in pair]))


def gray(clip: Clip) -> Clip:
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in clip]


def stills(pattern: str) -> list[Clip]:
    return [[cv2.imread(str(path))] for path in sorted(data_folder().glob(pattern))]


def clean_clips() -> list[Clip]:
    names = ("foreman_cif.mp4", "vtest_768x576.mp4")
    videos = (cv2.VideoCapture(str(data_folder() / "video" / name)) for name in names)
    folders = sorted((data_folder() / "clips").iterdir())
    clips = [[video.read()[1] for _ in range(FRAMES)] for video in videos]
    clips += [[cv2.imread(str(path)) for path in sorted(f.iterdir())[:FRAMES]] for f in folders]
    return [gray(clip) for clip in clips]


def white(clip: Clip, sigma: float = 20) -> Clip:
    noise = np.random.default_rng(1).normal(0, sigma, np.shape(clip))
    return list(np.rint(clip + noise).clip(0, 255).astype(np.uint8))


def grainy(clip: Clip) -> Clip:
    random = np.random.default_rng(1)
    return [with_grain(frame, random) for frame in clip]


def ffmpeg(clip: Clip, *options: str) -> bytes:
    height, width = clip[0].shape[:2]
    form = "bgr24" if clip[0].ndim == 3 else "gray"
    source = ["-f", "rawvideo", "-pix_fmt", form, "-s", f"{width}x{height}", "-i", "-"]
    command = ["ffmpeg", "-v", "error", "-y", *source, "-pix_fmt", form, *options]
    data = np.array(clip).tobytes()
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def by_ffmpeg(graph: Callable[[float], str]) -> Denoiser:
    def denoise(clip: Clip, strength: float) -> Clip:
        data = ffmpeg(clip, "-vf", graph(strength), "-f", "rawvideo", "-")
        return list(np.frombuffer(data, np.uint8).reshape(np.shape(clip)))

    return denoise


def by_opencv(clip: Clip, strength: float) -> Clip:
    if clip[0].ndim == 3:
        return [cv2.fastNlMeansDenoisingColored(f, None, strength, 1.5 * strength) for f in clip]
    return [cv2.fastNlMeansDenoising(frame, None, strength) for frame in clip]


NLMEANS = by_ffmpeg(lambda s: f"nlmeans=s={np.clip(s, 1, 30)}")
HQDN3D = by_ffmpeg(lambda s: f"hqdn3d=luma_spatial={2 * s}")
ATADENOISE = by_ffmpeg(lambda s: f"atadenoise=0a={min(s / 64, 0.3)}:0b={min(s / 32, 5)}")


def climb(score: Callable[[float], float], start: float) -> float:
    """The best score, going from a strength of `start` in steps of a fifth."""
    best = (score(start), start)
    for factor in (1.2, 1 / 1.2):
        while (trial := (score(best[1] * factor), best[1] * factor))[0] > best[0]:
            best = trial
        if best[1] != start:
            break
    return best[0]


def by_us(element: str, clip: Clip, lookahead: int = 2) -> Clip:
    window = {"frames": 5, "lookahead": lookahead} if len(clip) > 1 else {}
    return run(element, clip, **window)[0]


def print_row(label: str, cells: Sequence[object]) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {label} | {' | '.join(texts)} |", flush=True)


def print_head(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def score(label: str, noisy: list[Clip], clean: list[Clip], peers_start: float = 0) -> None:
    def peer(denoise: Denoiser) -> float:
        return climb(lambda s: psnr([denoise(clip, s) for clip in noisy], clean), peers_start)

    ours = [psnr([by_us(e, clip) for clip in noisy], clean) for e in ("cudadenoise", "cudanlm")]
    peers = [peer(NLMEANS), peer(by_opencv)] if peers_start else ["", ""]
    print_row(label, [psnr(noisy, clean), *ours, *peers])


def real() -> None:
    print_head("Real noise", "input", "cudadenoise", "cudanlm", "FFmpeg", "OpenCV")
    for name in ("nam", "polyu"):
        noisy, clean = (stills(f"noise/{name}/*_{kind}.*") for kind in ("real", "mean"))
        score(f"`noise/{name}`", noisy, clean, 5)
        score("its luma", list(map(gray, noisy)), list(map(gray, clean)), 5)
    noisy, clean = (stills(f"noise/mountains/*_{kind}.*") for kind in ("real", "mean"))
    score("`noise/mountains`", [[f for (f,) in noisy]], [[f for (f,) in clean]], 5)


def encoded(clip: Clip, crf: int) -> tuple[int, Clip]:
    """The size in bytes, and the frames decoded again."""
    with tempfile.NamedTemporaryFile(suffix=".h264") as file:
        ffmpeg(clip, "-c:v", "libx264", "-crf", str(crf), file.name)
        command = [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            file.name,
            "-vf",
            "extractplanes=y",
            "-f",
            "rawvideo",
        ]
        data = subprocess.run([*command, "-"], stdout=subprocess.PIPE, check=True).stdout
        frames = np.frombuffer(data, np.uint8).reshape(np.shape(clip))
        return Path(file.name).stat().st_size, list(frames)


def added() -> None:
    print_head("Added noise", "input", "cudadenoise", "cudanlm", "FFmpeg", "OpenCV")
    photos, clips = list(map(gray, stills("photos/*.png"))), clean_clips()
    score("clips, like a camera's", list(map(grainy, clips)), clips)
    score("clips, white, 20", list(map(white, clips)), clips)
    compressed = [encoded(white(clip, 10), 26)[1] for clip in clips]
    score("clips, white, 10, then x264 at CRF 26", compressed, clips)
    score("clips, none", clips, clips)
    score("photos, white, 20", list(map(white, photos)), photos, 15)
    score("photos, none", photos, photos)
    causal = [by_us("cudadenoise", white(clip), lookahead=0) for clip in clips]
    print(f"\nWith no lookahead, on clips with white noise: {psnr(causal, clips):.2f}")


def kilobits_for(target: float, clip: Clip, clean: Clip) -> float:
    """What x264 needs a second to come within `target` dB of the clean clip."""
    below = None
    for crf in range(44, 10, -3):
        size, decoded = encoded(clip, crf)
        point = (psnr([decoded], [clean]), np.log(size * 8 * 25 / FRAMES / 1000))
        if point[0] >= target:
            first = below or point
            return float(np.exp(np.interp(target, [first[0], point[0]], [first[1], point[1]])))
        below = point
    return np.inf


def bitrate_row(number: int, clean: Clip) -> None:
    noisy = grainy(clean)
    target = psnr([noisy], [clean]) + 1

    def peer(denoise: Denoiser) -> float:
        return -climb(lambda s: -kilobits_for(target, denoise(noisy, s), clean), 8)

    ours = (kilobits_for(target, by_us(e, noisy), clean) for e in ("cudadenoise", "cudanlm"))
    rates = (kilobits_for(target, noisy, clean), *ours, *map(peer, (HQDN3D, NLMEANS, ATADENOISE)))
    print_row(
        f"clip {number}, {target:.1f} dB", [f"{r:.0f}" if r < np.inf else "never" for r in rates]
    )


def bitrate() -> None:
    print_head("kbit/s", "as is", "cudadenoise", "cudanlm", "`hqdn3d`", "`nlmeans`", "`atadenoise`")
    for number, clean in enumerate(clean_clips(), 1):
        bitrate_row(number, clean)


def through_av1(clip: Clip, folder: Path, *options: str) -> tuple[float, Image]:
    """The kbit/s at 25 frames a second, and the grain that a player adds."""
    height, width = clip[0].shape
    source, coded = folder / "in.y4m", folder / "out.ivf"
    frames = b"".join(b"FRAME\n" + f.tobytes() + b"\x80" * (f.size // 2) for f in clip)
    source.write_bytes(f"YUV4MPEG2 W{width} H{height} F25:1 Ip C420jpeg\n".encode() + frames)
    quality = ["--cpu-used=6", "--end-usage=q", "--cq-level=20"]
    subprocess.run(["aomenc", "-q", *quality, *options, "-o", coded, source], check=True)

    def play(grain: str) -> Image:
        command = ["dav1d", "-q", "--filmgrain", grain, "--muxer", "yuv", "-o", "-", "-i"]
        data = subprocess.check_output([*command, coded])
        return np.frombuffer(data, np.uint8).reshape(len(clip), -1)[:, : height * width]

    return coded.stat().st_size * 8 * 25 / len(clip) / 1000, play("1") - play("0").astype(float)


def grain() -> None:
    """The deviation that is played, over what was removed, in each quarter of the brightnesses."""
    print_head("kbit/s", "as is", "with the table", "played over removed", "coarseness")
    for number, noisy in enumerate(map(grainy, clean_clips()), 1):
        with tempfile.TemporaryDirectory() as name:
            table = Path(name) / "grain.tbl"
            clean = run("cudadenoise", noisy, lookahead=2, grain_table_location=str(table))[0]
            before = through_av1(noisy, Path(name))[0]
            after, played = through_av1(clean, Path(name), f"--film-grain-table={table}")
        removed = (np.array(noisy, float) - clean).reshape(played.shape)
        bands = (np.reshape(clean, played.shape) // 64 == band for band in range(4))
        ratios = [played[band].std() / removed[band].std() for band in bands]
        coarse = [np.mean(g[:, 1:] * g[:, :-1]) / g.var() for g in (played, removed)]
        cells = f"{min(ratios):.2f} to {max(ratios):.2f}", f"{coarse[0]:.2f}, of {coarse[1]:.2f}"
        print_row(f"clip {number}", [f"{before:.0f}", f"{after:.0f}", *cells])


def classic() -> None:
    """The sigma-r that comes closest to each peer's output, with that peer's windows."""
    noisy = white(gray(stills("photos/*.png")[0]))
    print_head("Peer", "closest `sigma-r`", "dB between the two")
    for name, denoise, search in (("FFmpeg `s`", NLMEANS, 7), ("OpenCV `h`", by_opencv, 10)):
        for strength in (10, 20):
            theirs = denoise(noisy, strength)
            windows = {"search_radius": search, "patch_radius": 3}
            closeness, sigma = max(
                (psnr([run("cudanlm", noisy, sigma_r=s, **windows)[0]], [theirs]), s)
                for s in strength * np.arange(4, 8.1, 0.25)
            )
            print_row(f"{name} = {strength}", [f"{sigma:g}", f"{closeness:.1f}"])


if __name__ == "__main__":
    for table in (real, added, bitrate, grain, classic):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
