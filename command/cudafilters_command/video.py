"""The one way of video: FFmpeg's libraries decode, GStreamer filters, and an FFmpeg process encodes
and copies the other tracks, all at once. Python only plans and watches."""

import contextlib
import dataclasses
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .chain import Chain
from .decoding import Decoder
from .elements import Gst, Step, make, names_places
from .encoding import Plan, plan_encoding
from .ffmpeg import FFMPEG, Helper, url_of
from .media import Media, count_frames
from .options import Options
from .output import filling, replacing, writing
from .pixels import NAMES, REPACKED, layout_of, working_format, writable_caps
from .report import Failure, Progress, note, note_uncovered
from .source import STILLS, Source, open_source, stills_in
from .tracks import QUICKTIME

# Where FFmpeg does not name a container by its suffix.
MUXERS = {".mkv": "matroska", ".ts": "mpegts", ".y4m": "yuv4mpegpipe"}


@dataclasses.dataclass
class Job:
    """Its chain is yet to start."""

    sources: list[Source]
    working: str
    """The pixel format in which the elements get the frames."""
    turns: bool
    chain: Chain
    scratch: Path


@contextlib.contextmanager
def opened(
    paths: Sequence[Path | None],
    steps: Sequence[Step],
    ending: Sequence[Any],
    options: Options,
    holds_rotation: bool,
) -> Iterator[Job]:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cudafilters-")))
        sources = [
            open_source(path, options, Path(tempfile.mkdtemp(dir=scratch))) for path in paths
        ]
        media = sources[0].media
        options.note_unused("on video", "gain")
        if not sources[0].stills:
            options.note_unused("unless the input is a folder", "rate")
        turns = (
            options.upright or not holds_rotation or media.rotation % 90 != 0 or media.is_mirrored
        )
        if turns and not options.upright and (media.rotation or media.is_mirrored):
            note("The output cannot keep the rotation, so the pictures are turned upright.")
        elif not turns and media.rotation and names_places(steps):
            note("The input is rotated, and the elements see it as it is stored. See --upright.")
        working = working_format(media)
        is_rearranged = media.is_rgb and media.bits in (8, 16)
        if media.get("pix_fmt") not in (*NAMES, *REPACKED) and not is_rearranged:
            note(f"The elements do not take {media.get('pix_fmt')}, so it goes through {working}.")
        on_gpu = not any(step.given.get("backend") == "cpu" for step in steps)
        decoders = [Decoder(source, working, turns, on_gpu, options, stack) for source in sources]
        chain = Chain(decoders, steps, ending)
        stack.callback(chain.close)
        yield Job(sources, working, turns, chain, scratch)


def wanted_of(job: Job, made: tuple[str, int, int]) -> Media:
    """What the output's pictures should be like."""
    source, (_, width, height) = job.sources[0].media, made
    video: dict[str, Any] = source.video | {"width": width, "height": height}
    if job.turns:
        video["side_data_list"] = [
            data for data in video["side_data_list"] if "rotation" not in data
        ]
        if source.rotation % 180 == 90 and (ratio := source.get("sample_aspect_ratio")):
            video["sample_aspect_ratio"] = ":".join(ratio.split(":")[::-1])
    video["pix_fmt"] = REPACKED.get(video["pix_fmt"], video["pix_fmt"])
    return dataclasses.replace(source, video=video)


def as_measurement(wanted: Media, working: str, is_color: bool) -> Media:
    """A stereo element's output shows no light of the source."""
    video = {k: v for k, v in wanted.video.items() if not k.startswith(("color_", "chroma_"))}
    turned = [data for data in video["side_data_list"] if "rotation" in data]
    video |= {"pix_fmt": working, "first_field": None, "side_data_list": turned, "codec_name": None}
    if is_color:
        video |= {"pix_fmt": "yuv420p", "color_space": "bt709", "color_range": "tv"}
    is_rgb = video["pix_fmt"].startswith("rgb")
    bits = 16 if working.endswith("le") else 8
    return dataclasses.replace(wanted, video=video, is_rgb=is_rgb, bits=bits)


def plan_for(
    job: Job, sample: Any, steps: Sequence[Step], options: Options, suffix: str, is_piped: bool
) -> Plan:
    made = layout_of(sample.get_caps())
    wanted = wanted_of(job, made)
    if options.compare and made != layout_of(
        job.chain.decoders[0].element.srcpad.get_current_caps()
    ):
        raise Failure("--compare needs elements that keep the size and the format.")
    if stereo := [step for step in steps if step.name in ("cudastereo", "cudastereocost")]:
        is_color = stereo[-1].given.get("output") == "color"
        wanted = as_measurement(wanted, made[0], is_color and suffix not in STILLS)
        if not is_color:  # numbers, and no picture
            options.note_unused("on a stereo element's numbers, which are kept whole", "quality")
            options = dataclasses.replace(options, lossless=True, quality=None)
    if suffix in (".y4m", ".png", ".tif", ".tiff", ".dpx") or options.codec in (
        "ffv1",
        "prores",
        "rawvideo",
    ):
        options.note_unused(f"on {options.codec or suffix}", "quality")
    plan, notes = plan_encoding(
        job.sources[0], wanted, made[0], options, suffix, is_piped, job.scratch
    )
    for text in notes:
        note(text)
    return plan


def play(job: Job, options: Options) -> int:
    """Returns the count of frames."""
    media, sink = job.sources[0].media, job.chain.sink
    duration = options.duration or (media.duration and media.duration - options.start)

    def show() -> None:
        frames = sink.get_property("frames")
        progress.show(frames, float(frames / media.rate))

    with contextlib.closing(Progress(duration)) as progress:
        job.chain.play(show)
    return int(sink.get_property("frames"))


def encode(
    job: Job, plan: Plan, first_time: float, target: list[str], options: Options
) -> tuple[int, str]:
    """Returns the count of frames, and what the encoder first complained of."""
    command = [*FFMPEG, *plan.encoding(first_time), *target, *plan.after_output()]
    with Helper(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.process.stdin
        job.chain.sink.set_property("fd", encoder.process.stdin.fileno())
        frames = None
        with contextlib.suppress(BrokenPipeError):  # the encoder tells why
            frames = play(job, options)
        encoder.process.stdin.close()
        succeeded, complaints = encoder.finish()
        first = next(iter(complaints), "")
        if not succeeded or frames is None:
            if target[-1] == "pipe:" and reader_has_gone():
                raise BrokenPipeError
            raise OSError(first or signal.strsignal(abs(encoder.process.returncode)))
    return frames, first


def reader_has_gone() -> bool:
    waiting = select.poll()
    waiting.register(sys.stdout, select.POLLERR)
    return bool(waiting.poll(0))


def to_pipe(job: Job, plan: Plan, first_time: float, options: Options) -> int:
    if plan.trial.suffix == ".y4m" and not plan.converts:
        with plan.trial.open("rb") as trial:
            job.chain.sink.set_properties(
                fd=sys.stdout.fileno(), y4m_header=trial.readline().decode()
            )
        return play(job, options)
    return encode(
        job,
        plan,
        first_time,
        ["-f", MUXERS.get(plan.trial.suffix, plan.trial.suffix[1:]), "pipe:"],
        options,
    )[0]


def to_file(job: Job, plan: Plan, first_time: float, draft: Path, options: Options) -> int:
    """FFmpeg 5 succeeds though a file's end was not written, so a complaint is looked into."""
    frames, complaint = encode(job, plan, first_time, [url_of(draft)], options)
    if complaint and count_frames(draft) < frames:
        raise OSError(complaint)
    plan.finish(draft, first_time)
    return frames


def to_stills(job: Job, plan: Plan, first_time: float, drafts: Path, options: Options) -> int:
    suffix, names = plan.trial.suffix, job.sources[0].stills
    pattern = f"{url_of(drafts).replace('%', '%%')}/%06d{suffix}"
    frames, complaint = encode(job, plan, first_time, ["-f", "image2", pattern], options)
    if complaint:
        raise OSError(complaint)
    if len(names) == frames:
        numbered = [
            draft.rename(draft.with_suffix(".numbered")) for draft in sorted(drafts.iterdir())
        ]
        for draft, still in zip(numbered, names, strict=True):
            draft.rename(drafts / (still.stem + suffix))
    return frames


def suffix_of(source: Path | None, output: Path | None, to_folder: bool, options: Options) -> str:
    if output and output.suffix and not to_folder:
        options.note_unused("where the output's name has a suffix", "format")
        return output.suffix.lower()
    if options.format:
        return next(
            (s for s, name in MUXERS.items() if name == options.format),
            f".{options.format.lower()}",
        )
    if to_folder:
        return stills_in(source)[0].suffix.lower() if source and source.is_dir() else ".png"
    return source.suffix.lower() if output and source and source.suffix else ".y4m"


def filter_video(
    paths: Sequence[Path | None],
    output: Path | None,
    to_folder: bool,
    steps: Sequence[Step],
    options: Options,
) -> None:
    """A path of None is a pipe."""
    suffix = suffix_of(paths[0], output, to_folder, options)
    sink, formats = make("cudafilterssink"), make("capsfilter")
    with contextlib.ExitStack() as stack:
        draft = output and stack.enter_context(
            filling(output) if to_folder else replacing(output, suffix)
        )
        job = stack.enter_context(
            opened(paths, steps, [formats, sink], options, bool(output) and suffix in QUICKTIME)
        )
        formats.set_property("caps", writable_caps(job.working))
        if options.compare:
            sink.set_property("compare-with", job.chain.decoders[0].element.srcpad)
        sample = job.chain.first_sample()
        plan = plan_for(job, sample, steps, options, suffix, output is None)
        first_time = sample.get_buffer().pts / Gst.SECOND
        sink.set_properties(
            pixel_format=layout_of(sample.get_caps())[0],
            time_base=job.sources[0].media.get("time_base"),
        )
        if not draft:
            with writing("-"):
                frames = to_pipe(job, plan, first_time, options)
        else:
            frames = (to_stills if to_folder else to_file)(job, plan, first_time, draft, options)
        for step in (step for step in steps if step.name == "cudaredact"):
            note_uncovered(int(step.element.get_property("uncovered-frames")), frames)
