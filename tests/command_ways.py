#!/usr/bin/python3
"""The command's other ways in and out: pipes, folders, parts of a clip, and what could be lost."""

import itertools
import os
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import OpenImageIO as oiio
import PIL.Image
from numpy.testing import assert_array_equal
from scripted import ROOT, SEED, main, resident_kb

import command as base
from command import CLIP, COMMAND, NOTHING, ffmpeg, frames, packets, probe, streams

COVER = ["cudaredact", "zones=0,0,100%,100%", "backend=cpu"]
chance = np.random.default_rng(29 + SEED)


def piped(data, *words):
    done = subprocess.run([COMMAND, *words], input=data, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def gray(name, width=160, height=96):
    return np.frombuffer(
        ffmpeg(f"-i {name} -map 0:v:0 -fps_mode passthrough -pix_fmt gray -f rawvideo -"), "u1"
    ).reshape(-1, height, width)


def flash_and_beep(name):
    """When each begins, as a player has it."""
    found = probe(name, "-select_streams", "v", "-show_frames")["frames"]
    flashes = np.flatnonzero(np.diff(gray(name)[:, 0, 0] > 128, prepend=False))[::2]
    timed = "aresample=8000:async=1:first_pts=0:min_hard_comp=0.01"
    sound = np.frombuffer(ffmpeg(f"-copyts -i {name} -af {timed} -f s16le -"), "i2")
    loud = np.flatnonzero(abs(sound) > 2000)
    beeps = loud[np.diff(loud, prepend=-9999) > 4000] / 8000
    return [float(found[i]["best_effort_timestamp_time"]) for i in flashes], beeps


def flashing(seconds, at):
    during = f"between(t,{at},{at + 0.2})"
    picture = f"color=s=160x96:d={seconds},drawbox=c=white:t=fill:enable='{during}'"
    sound = f"sine=d={seconds}:r=48000:samples_per_frame=96,volume=0:enable='not({during})'"
    return f"-f lavfi -i {picture} -f lavfi -i {sound}"


def resident_kb_of_tree(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return resident_kb(pid) + sum(map(resident_kb_of_tree, children))


def write_pages(name, pages, **attributes):
    specs = [oiio.ImageSpec(p.shape[1], p.shape[0], p.shape[2], p.dtype.name) for p in pages]
    for key, value in attributes.items():
        specs[0][key] = value
    writer = oiio.ImageOutput.create(name)
    for index, page in enumerate(pages):
        assert writer.open(name, specs[index], "AppendSubimage" if index else "Create")
        writer.write_image(page)
    writer.close()


def read_pages(name, kind="uint16"):
    reader, pages = oiio.ImageInput.open(name), []
    while reader.seek_subimage(len(pages), 0):
        pages.append(reader.read_image(kind))
    return np.array(pages)


class Pipes(base.Case):
    def test_y4m_goes_through_at_its_depth(self):
        for size, samples in ("160x96", "yuv420p"), ("161x97", "yuv444p10le"):
            y4m = ffmpeg(f"{CLIP} -an -s {size} -pix_fmt {samples} -strict -1 -f yuv4mpegpipe -")
            out = piped(y4m, "-", "-", *NOTHING)
            self.assertEqual(out.partition(b"\n")[2], y4m.partition(b"\n")[2])

    def test_sound_comes_in_through_a_pipe_and_goes_out_through_one(self):
        ffmpeg(
            "-f lavfi -i testsrc2=s=320x240:d=4 -f lavfi -i sine=d=4 -c:v rawvideo -c:a flac in.mkv"
        )
        self.assertGreater(Path("in.mkv").stat().st_size, 10_000_000)
        piped(Path("in.mkv").read_bytes(), "--lossless", "-", "a.mkv", *NOTHING)
        Path("b.mkv").write_bytes(piped(b"", "--lossless", "--format=mkv", "in.mkv", "-", *NOTHING))
        for name in "a.mkv", "b.mkv":
            self.assertEqual(
                (frames(name), packets(name, "a")), (frames("in.mkv"), packets("in.mkv", "a"))
            )

    def test_a_closed_pipe_ends_it_quietly(self):
        ffmpeg("-f lavfi -i testsrc2=s=640x360:d=60 -preset ultrafast in.mp4")
        for container in "y4m", "nut":
            words = [COMMAND, f"--format={container}", "in.mp4", "-", *NOTHING]
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
                job.stdout.read(1000)
                job.stdout.close()
                self.assertEqual((job.wait(60), job.stderr.read()), (141, b""))

    def test_no_process_grows_with_the_length_of_a_stream(self):
        words = [COMMAND, "--codec=rawvideo", "--format=avi", "-", "-", *NOTHING]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as job:
            job.stdin.write(b"YUV4MPEG2 W256 H128 F25:1 Cmono\n")
            sizes = []
            for count in 10_000, 20_000:
                job.stdin.writelines([b"FRAME\n" + bytes(256 * 128)] * count)
                sizes.append(1024 * resident_kb_of_tree(job.pid))
        self.assertEqual(job.returncode, 0)
        self.assertLess(sizes[1] - sizes[0], 2_000_000)

    def test_after_two_dashes_a_dash_is_a_file(self):
        ffmpeg(f"{CLIP} in.mp4")
        self.succeeds("--", "in.mp4", "-", *NOTHING)
        self.assertEqual(len(frames("file:-")), 10)


class Detections(base.Case):
    def test_a_still_goes_through_another_plugins_element(self):
        picture = chance.integers(1, 256, (21, 33, 4), "u1")
        PIL.Image.fromarray(picture).save("in.png")
        flip = "videoflip", "method=horizontal-flip"
        self.succeeds("in.png", "out.png", *flip, "cudaredact", "zones=0,0,4,5", "lookahead=2")
        picture[..., :3] = picture[:, ::-1, :3].copy()
        picture[:5, :4, :3] = 0
        assert_array_equal(PIL.Image.open("out.png"), picture)
        self.fails("no number", "in.png", "bad.png", *flip, "cudaredact", "zones=x")

    def test_boxes_keep_their_frames_in_a_trimmed_clip_and_a_stack(self):
        Path("boxes.txt").write_text("".join(f"{n},1,{n},1,1,96\n" for n in range(1, 41)))
        redact = "cudaredact", "detections-location=boxes.txt", "hold=0", "margin=0"
        ffmpeg("-f lavfi -i color=white:s=160x96:r=30000/1001:d=1.3 -g 10 in.mkv")
        self.succeeds("--lossless", "--start=0.5", "in.mkv", "out.mkv", *redact)
        assert_array_equal(gray("out.mkv")[:, 0].argmin(1), range(15, 39))
        write_pages("in.tif", np.full((3, 4, 8, 1), 9, "u2"))
        self.succeeds("in.tif", "out.tif", *redact)
        assert_array_equal(read_pages("out.tif")[:, 0, :, 0].argmin(1), range(3))


class Folders(base.Case):
    def test_deep_stills_keep_their_names_and_follow_each_other_in_time(self):
        clip = chance.integers(0, 65536, (11, 9, 14, 3), np.uint16)
        for kind in "dpx", "tif":
            Path(kind).mkdir()
            for number, frame in enumerate(clip):
                write_pages(f"{kind}/shot {number}.{kind}", [frame])
            median = ["cudamedian3d", "radius=0", "frames=3", "lookahead=1", "backend=cpu"]
            self.assertEqual(self.succeeds(kind, f"{kind}-out", *median), "")
            out = [read_pages(f"{kind}-out/shot {number}.{kind}")[0] for number in range(11)]
            assert_array_equal(out[1:-1], np.median([clip[:-2], clip[1:-1], clip[2:]], 0))

            self.succeeds("--rate=24000/1001", "--lossless", kind, "clip.mkv", *NOTHING)
            self.assertEqual(streams("clip.mkv")[0]["r_frame_rate"], "24000/1001")
            self.succeeds(f"--format={kind}", "clip.mkv", f"{kind}-back/", *NOTHING)
            back = [read_pages(str(path))[0] for path in sorted(Path(f"{kind}-back").iterdir())]
            assert_array_equal(back, clip)


class Times(base.Case):
    def test_a_part_has_its_frames_and_its_sound_in_step(self):
        ffmpeg(f"{flashing(6, 3)} in.mp4")
        for name in "out.mp4", "out.mkv":
            self.succeeds("--start", "0:02.2", "--duration=2", "in.mp4", name, *NOTHING)
            flashes, beeps = flash_and_beep(name)
            self.assertEqual(len(gray(name)), 50)
            self.assertAlmostEqual(flashes[0], 0.8, delta=0.03)
            self.assertAlmostEqual(flashes[0], beeps[0], delta=0.015)
            self.assertAlmostEqual(
                float(probe(name, "-show_format")["format"]["duration"]), 2, delta=0.1
            )
        self.fails("no frames in that time", "--start=9", "in.mp4", "no.mp4", *NOTHING)

    def test_a_part_starts_between_key_frames_in_any_container(self):
        for name in "in.mp4", "in.mkv", "in.ts", "in.mpg", "in.avi", "in.webm", "in.h264":
            ffmpeg(f"-f lavfi -i testsrc2=s=160x96:d=23 -s 32x32 -g 45 {name}")
            said = self.succeeds(
                "--lossless", "--start=22.2", "--duration=0.4", name, "out.mkv", *NOTHING
            )
            self.assertNotIn("damaged", said, name)
            assert_array_equal(gray("out.mkv", 32, 32), gray(name, 32, 32)[555:565], name)

    def test_a_clock_that_starts_again_is_closed_up_for_sound_too(self):
        parts = (ffmpeg(f"{flashing(seconds, 1)} -c:v libx264 -f mpegts -") for seconds in (12, 3))
        Path("in.ts").write_bytes(b"".join(parts))
        self.succeeds("in.ts", "out.mkv", *NOTHING)
        flashes, beeps = flash_and_beep("out.mkv")
        np.testing.assert_allclose(flashes, [1, 13], atol=0.2)
        np.testing.assert_allclose(flashes, beeps, atol=0.03)

    def test_a_change_of_size_is_told(self):
        sizes = "160x96", "320x192"
        Path("in.h264").write_bytes(
            b"".join(ffmpeg(f"{CLIP} -s {size} -f h264 -") for size in sizes)
        )
        self.assertIn("320x192", self.succeeds("in.h264", "out.mkv", *NOTHING))


class Containers(base.Case):
    def test_mxf_keeps_its_sound(self):
        ffmpeg(f"{CLIP} -s 720x576 -c:v mpeg2video -ar 48000 -c:a pcm_s24le in.mxf")
        self.assertNotIn("Track", self.succeeds("in.mxf", "out.mxf", *NOTHING))
        self.assertEqual(*(ffmpeg(f"-i {name} -f s24le -") for name in ("in.mxf", "out.mxf")))

    def test_alpha_is_kept_or_its_loss_is_told(self):
        fade = "-vf format=yuva444p,geq=lum=p(X\\,Y):cb=250:cr=5:a=X"
        ffmpeg(f"{CLIP} -an {fade} -pix_fmt yuva444p10le -c:v prores_ks in.mov")
        ffmpeg(f"{CLIP} -an {fade} -pix_fmt yuva420p -c:v libvpx-vp9 in.webm")
        for kind, decoder in ("mov", "prores"), ("webm", "libvpx-vp9"):
            self.assertNotIn("alpha", self.succeeds(f"in.{kind}", f"out.{kind}", *NOTHING))
            before, after = (
                np.frombuffer(
                    ffmpeg(f"-c:v {decoder} -i {n}.{kind} -pix_fmt yuva444p -f rawvideo -"), "u1"
                )
                for n in ("in", "out")
            )
            self.assertLess(np.abs(before - after.astype(int)).mean(), 1)
            self.assertIn(
                "alpha cannot be kept",
                self.succeeds("--codec=h264", f"in.{kind}", "flat.mkv", *NOTHING),
            )
            self.assertNotIn("alpha", str(streams("flat.mkv")).lower())

    def test_hevc_is_tagged_for_apple_and_a_playlist_is_refused(self):
        ffmpeg(f"{CLIP} in.mp4")
        self.succeeds("--codec=hevc", "in.mp4", "out.mp4", *NOTHING)
        self.assertEqual(streams("out.mp4")[0]["codec_tag_string"], "hvc1")
        for name in "out.m3u8", "out.mpd":
            self.fails("several files", "in.mp4", name, *NOTHING)

    def test_nvenc_gets_its_own_scale_and_no_b_frames_where_they_do_harm(self):
        ffmpeg(f"{CLIP} in.mp4")
        Path("bin").mkdir()
        Path("bin/ffmpeg").write_text(STAND_IN)
        Path("bin/ffmpeg").chmod(0o755)
        library = probe("in.mp4", "-show_library_versions")["library_versions"][1]
        is_old = (library["major"], library["minor"]) < (61, 19)
        log = Path("calls").absolute()
        for codec, step in ("h264", 20), ("av1", 100):
            with mock.patch.dict(
                os.environ, PATH=f"{log.parent}/bin:{os.environ['PATH']}", CALLS=str(log)
            ):
                self.succeeds(f"--codec={codec}", "--quality=20", "in.mp4", "out.mkv", *NOTHING)
            self.assertRegex(log.read_text(), f"{codec}_nvenc -rc:0 constqp -qp:0 {step} ")
            self.assertEqual("-bf:0 0" in log.read_text(), is_old)
            self.assertEqual(len(frames("out.mkv")), 10)


STAND_IN = f"""#!{sys.executable}
import os, sys
words = sys.argv[1:]
if any(word.endswith("_nvenc") for word in words):
    open(os.environ["CALLS"], "w").write(" ".join(words))
    at = words.index("-rc:0")
    words[at - 1 : at + 4] = ["libx264"]
os.environ["PATH"] = os.environ["PATH"].partition(":")[2]
os.execvp("ffmpeg", ["ffmpeg", *words])
"""


class Options(base.Case):
    def setUp(self):
        super().setUp()
        ffmpeg(f"{CLIP} -vf lutyuv=y=val/2+100 in.mp4")

    def test_compare_leaves_the_left_half(self):
        ffmpeg("-i in.mp4 -frames:v 1 in.png")
        for kind in "mp4", "png":
            said = self.succeeds(
                "--compare", "--lossless", f"in.{kind}", f"out.{kind}", *COVER, "lookahead=3"
            )
            assert_array_equal(gray(f"out.{kind}")[..., :80], gray(f"in.{kind}")[..., :80], said)
            self.assertEqual(gray(f"out.{kind}")[..., 80:].max(), 0)

    def test_zones_add_up_and_frames_without_a_cover_are_counted(self):
        said = self.succeeds(
            "in.mp4",
            "out.mp4",
            "zones=0,0,16,16",
            "--quality",
            "1",
            "zones=32,0,16,16",
            program=ROOT / "pipelines/privacy-zones",
        )
        self.assertEqual(list(gray("out.mp4")[0, 8, 8:48:16] < 20), [True, False, True])
        self.assertIn("0 of 10 frames had nothing covered", said)
        self.assertIn("10 of 10 frames", self.succeeds("in.mp4", "out.mp4", "cudaredact"))

    def test_upright_shows_a_clip_as_a_player_does(self):
        ffmpeg(f"{CLIP} -an -s 96x64 flat.mp4")
        flat, one = Path("flat.mp4").read_bytes(), 1 << 16
        matrix = flat.index(b"tkhd") + 44
        for p, q in itertools.product((one, -one), repeat=2):
            for a, b, c, d in (p, 0, 0, q), (0, p, q, 0):
                turned = struct.pack(">5i", a, b, 0, c, d)
                Path("in.mp4").write_bytes(flat[:matrix] + turned + flat[matrix + len(turned) :])
                self.succeeds("--lossless", "--upright", "in.mp4", "out.mp4", *NOTHING)
                self.assertEqual(frames("out.mp4"), frames("in.mp4"), (a, b, c, d))

    def test_upright_turns_a_photo_before_the_zones(self):
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        PIL.Image.new("L", (40, 20), 200).save("in.jpg", exif=exif)
        zone = ["cudaredact", "zones=0,0,100%,40%"]
        self.assertIn("--upright", self.succeeds("in.jpg", "out.jpg", *zone))
        self.succeeds("--upright", "in.jpg", "out.jpg", *zone)
        with PIL.Image.open("out.jpg") as out:
            self.assertEqual((out.size, out.getexif().get(0x0112, 1)), ((20, 40), 1))
            self.assertEqual([out.getpixel((9, y)) // 64 for y in (5, 30)], [0, 3])

    def test_strip_leaves_no_other_picture_and_no_place(self):
        ffmpeg("-i in.mp4 -frames:v 1 cover.jpg")
        art = "-map 0 -map 1 -c copy -disposition:v:1 attached_pic"
        tags = "-metadata location=+48.8577+002.2950/ -metadata title=T"
        ffmpeg(f"-i in.mp4 -i cover.jpg {art} {tags} art.mp4")
        self.succeeds("--strip", "art.mp4", "out.mp4", *COVER)
        self.assertEqual([s["codec_type"] for s in streams("out.mp4")], ["video", "audio"])
        tags = probe("out.mp4", "-show_format")["format"]["tags"]
        self.assertEqual([key for key in tags if re.match("title|location", key)], ["title"])

        exif = PIL.Image.Exif()
        exif[0x8769], exif[0x8825] = (
            {0x927C: Path("cover.jpg").read_bytes()},
            {1: "N", 2: (1.0, 2.0, 3.0)},
        )
        PIL.Image.open("cover.jpg").save("in.jpg", exif=exif)
        self.assertIn("maker note", self.succeeds("in.jpg", "kept.jpg", *COVER))
        self.succeeds("--strip", "in.jpg", "out.jpg", *COVER)
        self.assertEqual(Path("out.jpg").read_bytes().count(b"\xff\xd8\xff"), 1)
        for name, has_place in ("kept.jpg", True), ("out.jpg", False):
            with PIL.Image.open(name) as photo:
                self.assertEqual(0x8825 in photo.getexif(), has_place)

    def test_an_option_without_an_effect_gets_a_note(self):
        said = self.succeeds(
            "--gain=2", "--rate=5", "--codec=ffv1", "--quality=3", "in.mp4", "out.mkv", *NOTHING
        )
        self.assertEqual(re.findall(r"--(\w+) has no effect", said), ["gain", "rate", "quality"])
        version = re.search(r"\((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
        self.assertEqual(
            subprocess.check_output([COMMAND, "--version"], text=True), f"cudafilters {version}\n"
        )

    def test_the_man_page_has_every_option(self):
        usage = subprocess.check_output([COMMAND, "--help"], text=True)
        page = (ROOT / "command/cudafilters.1").read_text().replace("\\-", "-")
        for option in re.findall(r"^  (?:-h, )?(--\w+)", usage, re.M):
            self.assertIn(option, page)


class Stereo(base.Case):
    def setUp(self):
        super().setUp()
        wall = "color=gray:s=200x96:d=0.4,noise=alls=60"
        for name, start in ("left", 0), ("right", 10):
            ffmpeg(f"-f lavfi -i {wall},crop=160:96:{start}:0 -c:v ffv1 {name}.mkv")
        ffmpeg("-i left.mkv -i right.mkv -lavfi hstack -c:v ffv1 both.mkv")
        lens = "intrinsics: [700, 700, 79.5, 47.5], distortion_coeffs: [0, 0, 0, 0]"
        pose = "T_cn_cnm1: [[1, 0, 0, -0.06], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]"
        Path("rig.yaml").write_text(f"cam0: {{{lens}}}\ncam1: {{{lens}, {pose}}}")

    def test_disparity_stays_whole_behind_another_element(self):
        self.succeeds(
            "both.mkv", "out.mkv", "cudastereo", "disparities=16", "videoflip", "method=clockwise"
        )
        self.assertEqual(
            [streams("out.mkv")[0][key] for key in ("pix_fmt", "width")], ["gray16le", 96]
        )
        self.assertAlmostEqual(
            np.median(np.frombuffer(ffmpeg("-i out.mkv -f rawvideo -"), "u2")), 2560, delta=8
        )

    def test_a_rig_takes_one_input_or_folders_under_any_name(self):
        odd = os.fsdecode(b"caf\xe9")
        os.rename("rig.yaml", f"{odd}.yaml")
        os.link("both.mkv", f"{odd}.mkv")
        for side in "left", "right":
            Path(side).mkdir()
            ffmpeg(f"-i {side}.mkv {side}/%d.png")
        for number, views in enumerate(([f"{odd}.mkv"], ["left", "right"])):
            self.succeeds(
                *views,
                f"{odd}.yaml",
                f"{number}/",
                "disparities=16",
                program=ROOT / "pipelines/rig-depth",
            )
            depth = [read_pages(str(path)) for path in Path(str(number)).iterdir()]
            self.assertEqual(len(depth), 10)
            self.assertAlmostEqual(np.median(depth), 4200, delta=10)

    def test_a_cut_input_and_a_wrong_width_are_named(self):
        Path("cut.mkv").write_bytes(Path("right.mkv").read_bytes()[:90_000])
        pair = ROOT / "pipelines/stereo-pair"
        self.fails('"cut.mkv" is cut short', "left.mkv", "cut.mkv", "160", "out.mp4", program=pair)
        self.fails(
            "160 pixels wide, and not 320", "left.mkv", "right.mkv", "320", "out.mp4", program=pair
        )


class Pages(base.Case):
    def test_every_page_is_filtered_alone_unless_frames_are_asked_for(self):
        stack = chance.integers(-30000, 30000, (5, 8, 12, 1), np.int16)
        write_pages("in.tif", stack)
        median = ["cudamedian3d", "radius=0", "backend=cpu"]
        self.assertEqual(self.succeeds("in.tif", "out.tif", *median), "")
        assert_array_equal(read_pages("out.tif", "int16"), stack)
        self.succeeds("in.tif", "out.tif", *median, "frames=3", "lookahead=1")
        assert_array_equal(read_pages("out.tif", "int16")[2], np.median(stack[1:4], 0))
        self.succeeds("in.tif", "out.tif", *COVER)
        self.assertEqual(np.ptp(read_pages("out.tif", "int16")), 0)

    def test_a_renders_layers_and_windows_stay(self):
        samples = chance.random((16, 24, 5), np.float32)
        spec = oiio.ImageSpec(24, 16, 5, "float")
        spec.channelnames, spec.alpha_channel = ("R", "G", "B", "Z", "albedo.R"), -1
        spec.x, spec.y, spec.full_width, spec.full_height = 30, 20, 96, 64
        writer = oiio.ImageOutput.create("in.exr")
        assert writer.open("in.exr", spec) and writer.write_image(samples) and writer.close()
        self.assertIn("Z, albedo.R are copied", self.succeeds("in.exr", "out.exr", *COVER))
        made = oiio.ImageInput.open("out.exr").spec()
        self.assertEqual((made.roi, made.roi_full), (spec.roi, spec.roi_full))
        assert_array_equal(read_pages("out.exr", "float")[0], samples * [0, 0, 0, 1, 1])
        self.assertRegex(
            self.succeeds("in.exr", "out.png", *COVER), "albedo.R cannot be kept(.|\n)*window"
        )

    def test_a_png_keeps_how_it_looks(self):
        PIL.Image.new("LA", (9, 7), (60, 200)).save("plain.png")
        plain, chunk = Path("plain.png").read_bytes(), b"cICP\x09\x10\0\1"
        whole = struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        Path("in.png").write_bytes(plain[:33] + whole + plain[33:])
        self.assertEqual(self.succeeds("in.png", "out.png", *NOTHING), "")
        self.assertIn(whole, Path("out.png").read_bytes())
        assert_array_equal(PIL.Image.open("out.png"), PIL.Image.open("in.png"))
        self.assertIn("cICP cannot be kept", self.succeeds("in.png", "out.tif", *NOTHING))

    def test_a_card_that_is_not_there_is_an_error(self):
        PIL.Image.new("L", (9, 7)).save("in.png")
        self.fails("CUDA|device", "in.png", "out.png", "cudablur", "cuda-device-id=77")


if __name__ == "__main__":
    main()
