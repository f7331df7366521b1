"""What goes into the output beside the filtered pictures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from .media import Fields, Media, lower_tags
from .options import Options

QUICKTIME = (".mp4", ".mov", ".m4v")
LOSSLESS_SOUND = ("pcm_", "flac", "truehd", "wavpack")
PLACE_TAGS = ("location", "gps", "xyz", "xmp")


@dataclass
class Track:
    stream: Fields
    ways: list[str]
    """Copying or an encoder, the best first. The first is the one in use."""

    @property
    def name(self) -> str:
        return (
            f"Track {self.stream['index']} ({self.stream['codec_type']}, {codec_of(self.stream)})"
        )


def codec_of(stream: Fields) -> str:
    return str(stream.get("codec_name") or stream["codec_tag_string"])


def ways_for(stream: Fields, suffix: str) -> list[str]:
    codec = codec_of(stream)
    lossless = ["alac"] if codec.startswith(LOSSLESS_SOUND) else []
    converters = {
        "audio": [*lossless, "aac", "libopus", "ac3", "pcm_s24le"],
        "subtitle": ["mov_text", "srt", "webvtt"],
    }.get(stream["codec_type"], [])
    # FFmpeg would write it, but few players read it.
    return converters if codec == "vorbis" and suffix in QUICKTIME else ["copy", *converters]


def could_reveal(stream: Fields) -> bool:
    """Other pictures may show what was hidden, and a data track may be a log of places."""
    is_font = "font" in (lower_tags(stream).get("mimetype", "") + codec_of(stream)).lower()
    return stream["codec_type"] not in ("audio", "subtitle") and not is_font


@dataclass
class Tracks:
    """In FFmpeg's arguments, input 0 is the filtered video and input 1 the source."""

    source: Media
    suffix: str
    options: Options
    kept: list[Track] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for stream in (s for s in self.source.streams if s is not self.source.video):
            track = Track(stream, ways_for(stream, self.suffix))
            is_written_anew = stream["codec_tag_string"] == "tmcd" or (
                self.source.chapters and codec_of(stream) == "bin_data"
            )
            if not is_written_anew and self.options.strip and could_reveal(stream):
                self.notes.append(f"{track.name} is left out, as --strip asks.")
            elif not is_written_anew:
                self.kept.append(track)

    def settle(self, takes: Callable[[list[Track]], bool]) -> None:
        """Finds each track's way into the container, by trials."""
        if self.kept and not takes(self.kept):
            for track in self.kept:
                while track.ways and not takes([track]):
                    track.ways.pop(0)
        for track in self.kept:
            if not track.ways:
                self.notes.append(f"{track.name} cannot be kept in {self.suffix}.")
            elif track.ways[0] != "copy":
                said = f"is converted to {track.ways[0]}, as {self.suffix} cannot hold it."
                self.notes.append(f"{track.name} {said}")
            elif track.stream["codec_type"] == "video":
                self.notes.append(f"{track.name} is copied as it is, unfiltered.")
        self.kept = [track for track in self.kept if track.ways]

    def drop_all(self) -> list[Track]:
        dropped, self.kept = self.kept, []
        return dropped

    def is_dropped(self, tag: str) -> bool:
        """On purpose. A trimmed clip would start at the wrong time code."""
        is_place = self.options.strip and any(word in tag for word in PLACE_TAGS)
        return is_place or tag == "alpha_mode" or (tag == "timecode" and self.options.start > 0)

    def arguments(self, tracks: list[Track]) -> Iterator[str]:
        source = self.source
        yield from ("-map", "0:0", "-map_metadata", "1", "-map_chapters", "1")
        for index, track in enumerate(tracks, 1):
            yield from ("-map", f"1:{track.stream['index']}", f"-c:{index}", track.ways[0])
            if track.ways[0] == "pcm_s24le":  # for MXF, which has no other rate
                yield from (f"-ar:{index}", "48000")
            if self.options.start:
                yield from (f"-copypriorss:{index}", "0")
        streams = [source.video, *(track.stream for track in tracks)]
        for index, stream in enumerate(streams):
            flags = "+".join(flag for flag, is_set in stream["disposition"].items() if is_set)
            yield from (f"-map_metadata:s:{index}", f"1:s:{stream['index']}")
            yield from (f"-disposition:{index}", flags or "0")
        for place, part in [("", source.format), *((f":s:{i}", s) for i, s in enumerate(streams))]:
            for tag in filter(self.is_dropped, lower_tags(part)):
                yield from (f"-metadata{place}", f"{tag}=")
        if source.timecode and not self.is_dropped("timecode"):
            yield from ("-metadata:s:0", f"timecode={source.timecode}")
        if self.suffix in QUICKTIME:
            yield from (
                "-video_track_timescale",
                str(Fraction(source.get("time_base")).denominator),
            )
