"""FFmpeg's encoders, and the options that make them keep what a picture is."""

from fractions import Fraction

from .media import Media
from .options import DEFAULT_QUALITY, WORST_QUALITY, Options
from .pixels import conversion

ENCODERS = {
    "h264": ["h264_nvenc", "libx264"],
    "hevc": ["hevc_nvenc", "libx265"],
    "vp9": ["libvpx-vp9"],
    "av1": ["av1_nvenc", "libaom-av1"],
    "prores": ["prores_ks"],
    "ffv1": ["ffv1"],
}
ONLY_CODECS = {
    ".y4m": "wrapped_avframe",
    ".png": "png",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".dpx": "dpx",
    ".jpg": "mjpeg",
    ".jpeg": "mjpeg",
}
FFMPEG_7_1 = (61, 19)  # by its libavcodec
# With fewer frames than it may reorder, x265 takes their decoding times from unset memory. No real
# one is an hour early.
SANE_TIMES = r"-bsf:0 setts=pts=PTS:dts=if(between((PTS-DTS)*TB\,0\,3600)\,DTS\,PTS)"
# FFmpeg's option, the filter's, and ffprobe's name.
COLOR_FIELDS = [
    ("color_range", "range", "color_range"),
    ("colorspace", "colorspace", "color_space"),
    ("color_trc", "color_trc", "color_transfer"),
    ("color_primaries", "color_primaries", "color_primaries"),
]
SPELLINGS = {
    ("colorspace", "gbr"): "rgb",
    ("color_trc", "bt470m"): "gamma22",
    ("color_trc", "bt470bg"): "gamma28",
}


def hdr_settings(source: Media) -> list[str]:
    """In the units of HEVC's messages."""
    settings = []
    display, level = source.side_data("Mastering display"), source.side_data("Content light")
    if "red_x" in display and "max_luminance" in display:
        pairs = {
            name: ",".join(str(round(Fraction(display[f"{name}_{c}"]) * 50000)) for c in "xy")
            for name in ("green", "blue", "red", "white_point")
        }
        most, least = (
            round(Fraction(display[f"{end}_luminance"]) * 10000) for end in ("max", "min")
        )
        settings.append(
            "master-display=G({green})B({blue})R({red})WP({white_point})".format(**pairs)
            + f"L({most},{least})"
        )
    if level:
        settings.append(f"max-cll={level['max_content']},{level['max_average']}")
    return settings


def nvenc_options(encoder: str, quality: int, source: Media) -> str:
    """Before FFmpeg 7.1, its B-frames get decoding times that only suit a coarse time base."""
    step = round(quality * 255 / WORST_QUALITY) if encoder == "av1_nvenc" else quality
    return f"-rc:0 constqp -qp:0 {step}" + " -bf:0 0" * (
        source.libraries["libavcodec"] < FFMPEG_7_1
    )


def encoder_options(encoder: str, options: Options, source: Media) -> list[str] | None:
    """None if it cannot be lossless, and must."""
    quality = DEFAULT_QUALITY if options.quality is None else options.quality
    wider = round(quality * 63 / WORST_QUALITY)
    x265 = ":".join(["log-level=error", *hdr_settings(source)])
    # Lossless fields that x264 predicts from other frames do not decode to what they were.
    keys = "-g:0 1" if source.first_field else ""
    lossy, lossless = {
        "libx264": (f"-preset:0 fast -crf:0 {quality}", f"-preset:0 fast -qp:0 0 {keys}"),
        "libx265": (
            f"-preset:0 fast -crf:0 {quality} -x265-params:0 {x265} {SANE_TIMES}",
            f"-preset:0 fast -x265-params:0 {x265}:lossless=1 {SANE_TIMES}",
        ),
        "libvpx-vp9": (
            f"-row-mt:0 1 -cpu-used:0 4 -b:0 0 -crf:0 {wider}",
            "-row-mt:0 1 -cpu-used:0 4 -lossless:0 1",
        ),
        "libaom-av1": (
            f"-cpu-used:0 6 -b:0 0 -crf:0 {wider}",
            "-cpu-used:0 6 -aom-params:0 lossless=1",
        ),
        "prores_ks": ("", None),
        "ffv1": ("-level:0 3", "-level:0 3"),
        "rawvideo": ("-threads:0 1", "-threads:0 1"),
        **dict.fromkeys(("wrapped_avframe", "png", "tiff", "dpx"), ("", "")),
    }.get(
        encoder,
        (
            nvenc_options(encoder, quality, source)
            if "nvenc" in encoder
            else f"-q:0 {max(quality // 6, 1)}",
            None,
        ),
    )
    chosen = lossless if options.lossless else lossy
    return None if chosen is None else [*(["-c:0", encoder] if encoder else []), *chosen.split()]


def codecs_to_try(options: Options, wanted: Media, suffix: str) -> list[str]:
    if options.codec:
        return [options.codec]
    if suffix in ONLY_CODECS:
        return [ONLY_CODECS[suffix]]
    own = wanted.get("codec_name")
    stays = own in ("hevc", "ffv1") or (own == "prores" and suffix == ".mov")
    is_deep = any(bits in wanted.get("pix_fmt") for bits in ("10", "12", "16"))
    return list(
        dict.fromkeys(
            [
                *([own] if stays else []),
                *(["hevc"] if is_deep else []),
                "h264",
                "hevc",
                "vp9",
                "ffv1",
            ]
        )
    )


def picture_options(wanted: Media, working: str) -> list[str]:
    options, stated = [], [f"field_mode={wanted.first_field or 'prog'}"]
    for option, setting, key in COLOR_FIELDS:
        if value := wanted.get(key):
            options += [f"-{option}:0", SPELLINGS.get((option, value), value)]
            stated.append(f"{setting}={value}")
    if wanted.first_field:
        options += ["-flags:0", "+ildct+ilme"]
    if place := wanted.get("chroma_location"):
        options += ["-chroma_sample_location:0", place]
    filters = [
        f"setparams={':'.join(stated)}",
        f"setsar={(wanted.get('sample_aspect_ratio') or '0:1').replace(':', '/')}:max=65535",
    ]
    if working != wanted.get("pix_fmt"):
        filters.insert(0, conversion(wanted, wanted.get("pix_fmt")))
    return [*options, "-filter:0", ",".join(filters), "-pix_fmt:0", wanted.get("pix_fmt")]
