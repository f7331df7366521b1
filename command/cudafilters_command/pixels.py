"""Between FFmpeg's names for pixels and GStreamer's."""

from typing import Any

from .elements import Gst, GstVideo
from .media import Media

NAMES = {
    "yuv420p": "I420",
    "yuv422p": "Y42B",
    "yuv444p": "Y444",
    "yuva420p": "A420",
    "yuva444p10le": "A444_10LE",
    "yuv420p10le": "I420_10LE",
    "yuv422p10le": "I422_10LE",
    "yuv444p10le": "Y444_10LE",
    "yuv420p12le": "I420_12LE",
    "yuv422p12le": "I422_12LE",
    "yuv444p12le": "Y444_12LE",
    "yuv444p16le": "Y444_16LE",
    "gbrp": "GBR",
    "gbrp10le": "GBR_10LE",
    "gbrp12le": "GBR_12LE",
    "rgb24": "RGB",
    "rgba": "RGBA",
    "rgba64le": "RGBA64_LE",
    "gray": "GRAY8",
    "gray16le": "GRAY16_LE",
}
REPACKED = {
    "nv12": "yuv420p",
    "nv21": "yuv420p",
    "yuyv422": "yuv422p",
    "uyvy422": "yuv422p",
    "p010le": "yuv420p10le",
    "bgr24": "rgb24",
}

# The numbers of ITU-T H.273.
MATRICES = {
    "gbr": 0,
    "bt709": 1,
    "fcc": 4,
    "bt470bg": 5,
    "smpte170m": 6,
    "smpte240m": 7,
    "bt2020nc": 9,
}
TRANSFERS = {
    "bt709": 1,
    "bt470m": 4,
    "bt470bg": 5,
    "smpte170m": 6,
    "smpte240m": 7,
    "linear": 8,
    "iec61966-2-1": 13,
    "bt2020-10": 14,
    "bt2020-12": 15,
    "smpte2084": 16,
    "arib-std-b67": 18,
}


def working_format(media: Media) -> str:
    """The same samples if the elements take them, or else a format that has room for them."""
    name = str(media.get("pix_fmt"))
    if name in NAMES or name in REPACKED:
        return REPACKED.get(name, name)
    if media.is_rgb or media.components == 2:
        return "rgba64le" if media.bits > 8 else "rgba"
    return {1: "gray16le", 3: "yuv444p16le", 4: "yuva444p10le"}[media.components]


def conversion(media: Media, target: str, size: str = "w=iw:h=ih") -> str:
    """A filter that changes the pixel format, but neither the range nor the matrix."""
    matrix = {"bt709": "bt709", "bt2020nc": "bt2020"}.get(media.get("color_space"), "bt601")
    is_full = media.get("color_range") == "pc" or media.get("pix_fmt").startswith("gray")
    span = "pc" if is_full else "tv"
    sides = ":".join(f"{side}_range={span}:{side}_color_matrix={matrix}" for side in ("in", "out"))
    return f"scale={size}:{sides}:flags=bicubic+accurate_rnd+full_chroma_int,format={target}"


def caps_of(media: Media, working: str, width: int, height: int) -> Any:
    info = GstVideo.VideoInfo.new()
    info.set_format(GstVideo.VideoFormat.from_string(NAMES[working]), width, height)
    info.fps_n, info.fps_d = media.rate.as_integer_ratio()
    info.par_n, info.par_d = map(int, (media.get("sample_aspect_ratio") or "1:1").split(":"))
    if media.first_field:
        info.interlace_mode = GstVideo.VideoInterlaceMode.INTERLEAVED
    color = info.colorimetry
    if media.get("color_range") == "pc":
        color.range = GstVideo.VideoColorRange(1)
    if working.startswith("yuv") and MATRICES.get(media.get("color_space")):
        color.matrix = GstVideo.video_color_matrix_from_iso(MATRICES[media.get("color_space")])
    if media.get("color_transfer") in TRANSFERS:
        color.transfer = GstVideo.video_transfer_function_from_iso(
            TRANSFERS[media.get("color_transfer")]
        )
    return info.to_caps()


def writable_caps(preferred: str) -> Any:
    formats = ", ".join(dict.fromkeys([NAMES[preferred], *NAMES.values()]))
    return Gst.Caps.from_string(f"video/x-raw, format={{ {formats} }}")


def layout_of(caps: Any) -> tuple[str, int, int]:
    """FFmpeg's format, the width and the height."""
    fields = caps.get_structure(0)
    name = next(name for name, ours in NAMES.items() if ours == fields.get_value("format"))
    return name, fields.get_value("width"), fields.get_value("height")
