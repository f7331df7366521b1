"""Between FFmpeg's raw frames and GStreamer's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np

from .elements import Gst, GstVideo
from .media import Media

NAMES = {
    "yuv420p": "I420",
    "yuv422p": "Y42B",
    "yuv444p": "Y444",
    "yuva420p": "A420",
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


def working_format(name: str) -> str:
    """The same samples if the elements take them, or else a format that has room for them."""
    if name in NAMES or name in REPACKED:
        return REPACKED.get(name, name)
    layout = av.VideoFormat(name)
    channels = len(layout.components)
    if layout.is_rgb or layout.has_palette or channels in (2, 4):
        return "rgba64le" if layout.components[0].bits > 8 else "rgba"
    return "gray16le" if channels == 1 else "yuv444p16le"


@dataclass(frozen=True)
class Layout:
    """FFmpeg leaves no gap between rows, and GStreamer rounds them up."""

    format: str
    width: int
    height: int

    def caps(self, source: Media) -> Any:
        info = GstVideo.VideoInfo.new()
        info.set_format(
            GstVideo.VideoFormat.from_string(NAMES[self.format]), self.width, self.height
        )
        info.fps_n, info.fps_d = source.rate.as_integer_ratio()
        info.par_n, info.par_d = map(int, (source.get("sample_aspect_ratio") or "1:1").split(":"))
        if source.first_field:
            info.interlace_mode = GstVideo.VideoInterlaceMode.INTERLEAVED
        color = info.colorimetry
        if source.get("color_range") == "pc":
            color.range = GstVideo.VideoColorRange(1)
        if self.format.startswith("yuv") and MATRICES.get(source.get("color_space")):
            color.matrix = GstVideo.video_color_matrix_from_iso(MATRICES[source.get("color_space")])
        if source.get("color_transfer") in TRANSFERS:
            color.transfer = GstVideo.video_transfer_function_from_iso(
                TRANSFERS[source.get("color_transfer")]
            )
        return info.to_caps()

    def planes(self) -> Iterator[tuple[int, int]]:
        """The rows of each, and their bytes."""
        layout = av.VideoFormat(self.format, self.width, self.height)
        if not layout.is_planar:
            yield self.height, self.width * layout.padded_bits_per_pixel // 8
            return
        for part in sorted(layout.components, key=lambda part: part.plane):
            yield part.height, part.width * (1 + (part.bits > 8))

    def to_buffer(self, data: bytes) -> Any:
        buffer = Gst.Buffer.new_wrapped(data)
        offsets, strides, end = [0] * 4, [0] * 4, 0
        for plane, (rows, row_bytes) in enumerate(self.planes()):
            offsets[plane], strides[plane], end = end, row_bytes, end + rows * row_bytes
        name = GstVideo.VideoFormat.from_string(NAMES[self.format])
        GstVideo.buffer_add_video_meta_full(
            buffer,
            GstVideo.VideoFrameFlags.NONE,
            name,
            self.width,
            self.height,
            plane + 1,
            offsets,
            strides,
        )
        return buffer

    def from_sample(self, sample: Any) -> bytes:
        buffer = sample.get_buffer()
        places = GstVideo.buffer_get_video_meta(buffer) or GstVideo.VideoInfo.new_from_caps(
            sample.get_caps()
        )
        data = buffer.extract_dup(0, buffer.get_size())
        return b"".join(
            np.ndarray(
                shape, np.uint8, data, places.offset[plane], (places.stride[plane], 1)
            ).tobytes()
            for plane, shape in enumerate(self.planes())
        )


def layout_of(sample: Any) -> Layout:
    fields = sample.get_caps().get_structure(0)
    name = next(name for name, ours in NAMES.items() if ours == fields.get_value("format"))
    return Layout(name, fields.get_value("width"), fields.get_value("height"))
