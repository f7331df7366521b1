"""Planning how the output is written.

Which container holds what is FFmpeg's knowledge. So each candidate is tried on a few frames, and
what comes out is compared with the source."""

from dataclasses import dataclass, replace
from pathlib import Path

from .encoders import ENCODERS, codecs_to_try, encoder_options, picture_options
from .ffmpeg import attempt, url_of
from .media import Media, differences, other_facts, picture_facts, probe_file
from .options import CODECS, Options
from .report import Failure
from .source import STILLS, Source
from .tracks import QUICKTIME, Track, Tracks

TRIAL_FRAMES = 3


def same_clock(source: Source) -> list[str]:
    """FFmpeg sets a broadcast's clock by the tracks that it reads. It only agrees with the decoder
    if it reads all video and sound, for which this is one more output."""
    tracks = ["-map", "1:v", "-map", "1:a?", "-c", "copy"]
    return [*tracks, "-f", "null", "-"] if source.media.has_broadcast_clock else []


@dataclass
class Plan:
    source: Source
    tracks: Tracks
    pictures: list[str]
    container: list[str]
    rotation: float
    trial: Path
    """A few frames as they will be written."""
    converts: bool = False
    """To another pixel format than that of the frames."""

    def muxing(self, frames: list[str], first_time: float, tracks: list[Track]) -> list[str]:
        """From the filtered video and the source. FFmpeg starts each input at 0, unless told."""
        clock = ["-copyts"] if self.source.keeps_clock else ["-itsoffset", str(first_time)]
        # A pipe's other tracks are only there at the end.
        source = (
            self.source.arguments
            if tracks or not self.source.head
            else ["-i", url_of(self.source.head)]
        )
        return [*clock, *frames, *source, *self.tracks.arguments(tracks), *self.container]

    def encoding(self, first_time: float) -> list[str]:
        """All but the output's name, for frames that come in a pipe."""
        tracks = [] if self.source.head else self.tracks.kept
        ticks = [
            "-fps_mode:0",
            "passthrough",
            "-enc_time_base:0",
            self.source.media.get("time_base"),
        ]
        # With a queue, FFmpeg 5 sleeps for 10 ms whenever that is empty.
        pipe = ["-thread_queue_size", "0", "-probesize", "32", "-f", "nut", "-i", "-"]
        return [*self.muxing(pipe, first_time, tracks), *self.pictures, *ticks]

    def after_output(self) -> list[str]:
        return same_clock(self.source) if self.tracks.kept and not self.source.head else []

    def finish(self, draft: Path, first_time: float) -> None:
        """Adds a pipe's other tracks, and a rotation. FFmpeg 5 only sets that as it copies, by a
        tag. Later ones take an option."""
        if not self.rotation and not (self.source.head and self.tracks.kept):
            return
        flat = draft.rename(draft.with_stem("flat")).name
        copy = [*self.muxing(["-i", flat], first_time, self.tracks.kept), "-c:0", "copy"]
        ending = [draft.name, *same_clock(self.source)]
        turned = ["-display_rotation", str(self.rotation)] if self.rotation else []
        if attempt([*turned, *copy, *ending], draft.parent) and (
            reason := attempt(
                [*copy, "-metadata:s:0", f"rotate={self.rotation}", *ending], draft.parent
            )
        ):
            raise OSError(reason)


def container_options(source: Media, suffix: str, is_piped: bool) -> list[str]:
    if suffix == ".y4m":
        return ["-strict", "unofficial"]  # more than 8 bits
    flags = "+use_metadata_tags" * any(
        "." in key for key in source.format.get("tags", {})
    )  # a phone's
    flags += "+frag_keyframe+empty_moov" * is_piped
    return ["-movflags", flags] if flags and suffix in QUICKTIME else []


def try_encoder(plan: Plan, wanted: Media, working: str) -> Media | str:
    """What it makes, or why it cannot."""
    size = f"{wanted.get('width')}x{wanted.get('height')}"
    blank = ["-f", "lavfi", "-i", f"nullsrc=s={size}:r={wanted.rate},format={working}"]
    frames = 1 if plan.trial.suffix in STILLS else TRIAL_FRAMES
    ending = ["-frames:0", str(frames), plan.trial.name]
    reason = attempt([*plan.muxing(blank, 0, []), *plan.pictures, *ending], plan.trial.parent)
    if not reason and any(p.stem != "trial" and p.is_file() for p in plan.trial.parent.iterdir()):
        raise Failure(
            f"{plan.trial.suffix} is written as several files. "
            "Write one, such as an .mp4, and have FFmpeg divide it."
        )
    return reason or probe_file(plan.trial)


def choose_encoder(plan: Plan, wanted: Media, working: str, options: Options) -> tuple[Plan, Media]:
    """The first that loses nothing of the pictures, or else the one that loses least."""
    suffix = plan.trial.suffix
    codecs = codecs_to_try(options, wanted, suffix)
    encoders = [encoder for codec in codecs for encoder in ENCODERS.get(codec, [codec])]
    best: tuple[tuple[bool, bool, int], Plan, Media] | None = None
    complaint = "None that it holds is lossless."
    for encoder in encoders + ([] if options.codec else [""]):  # the last is the container's own
        chosen = encoder_options(encoder, options, wanted)
        if chosen is None or (best and not encoder):
            continue
        if encoder in ENCODERS["hevc"] and suffix in QUICKTIME:
            chosen += ["-tag:0", "hvc1"]  # Apple's players take no other
        candidate = replace(plan, pictures=[*chosen, *picture_options(wanted, working)])
        if isinstance(made := try_encoder(candidate, wanted, working), str):
            complaint = made
            continue
        changes_samples = made.samples != wanted.samples
        if options.lossless and changes_samples:
            complaint = f"None that it holds takes {wanted.get('pix_fmt')} as it is."
            continue
        losses = differences(picture_facts(wanted), picture_facts(made))
        rank = (wanted.has_alpha and not made.has_alpha, changes_samples, len(losses))
        if not best or rank < best[0]:
            best = rank, candidate, made
            plan.trial.replace(plan.trial.parent.parent / plan.trial.name)
        if not losses:
            break
    if not best:
        raise Failure(
            f"Cannot write {' or '.join(codecs)} into {suffix or 'a nameless kind'}: "
            f"{complaint} Try .mkv, or a --codec of {', '.join(CODECS)}."
        )
    kept, converts = plan.trial.parent.parent / plan.trial.name, best[2].get("pix_fmt") != working
    return replace(best[1], trial=kept, converts=converts), best[2]


def plan_encoding(
    source: Source,
    wanted: Media,
    working: str,
    options: Options,
    suffix: str,
    is_piped: bool,
    scratch: Path,
) -> tuple[Plan, list[str]]:
    """Also gives what must be said."""
    trials = scratch / "trials"
    trials.mkdir()
    tracks = Tracks(source.media, suffix, options)
    container = container_options(source.media, suffix, is_piped)
    plan = Plan(source, tracks, [], container, wanted.rotation, trials / f"trial{suffix}")
    plan, made = choose_encoder(plan, wanted, working, options)
    notes = differences(picture_facts(wanted), picture_facts(made))
    if suffix in STILLS:
        return plan, notes + [
            f"{track.name} cannot be kept in {suffix}." for track in tracks.drop_all()
        ]

    whole = trials / f"whole{suffix}"
    trial_source = replace(source, keeps_clock=False, head=None)
    if source.head:
        trial_source.opening, trial_source.trim = ["-i", url_of(source.head)], []

    def takes(some: list[Track]) -> bool:
        muxing = replace(plan, source=trial_source).muxing(["-i", url_of(plan.trial)], 0, some)
        is_too_late = source.head is not None and is_piped
        return not is_too_late and not attempt(
            [*muxing, "-c:0", "copy", "-t", "0.5", whole.name], trials
        )

    count = len(tracks.kept)
    tracks.settle(takes)
    if tracks.kept and (count == 1 == len(tracks.kept) or takes(tracks.kept)):
        made = probe_file(whole)
    own = {
        k: v
        for k, v in other_facts(source.media).items()
        if not (options.strip and tracks.is_dropped(k))
    }
    return plan, [*tracks.notes, *notes, *differences(own, other_facts(made))]
