#!/usr/bin/python3
"""The `cudafilters` command: it changes the pictures, and nothing else."""

import json
import os
import pty
import resource
import signal
import stat
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from scripted import ROOT, SEED, main

os.environ["OPENCV_IO_ENABLE_OPENEXR"] = "1"

import cv2
import numpy as np
import PIL.Image
from numpy.testing import assert_array_equal

COMMAND = ROOT / "pipelines" / "cudafilters"
NOTHING = ["cudablur", "radius=0", "backend=cpu"]
CLIP = "-f lavfi -i testsrc2=s=160x96:d=0.4 -f lavfi -i sine=d=0.4"
HDR10 = (
    "log-level=none:colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc:max-cll=1000,400:"
    "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
)
PICTURE_FIELDS = ["width", "height", "sample_aspect_ratio"]
PICTURE_FIELDS += ["color_range", "color_space", "color_transfer", "color_primaries"]


def ffmpeg(arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *arguments.split()])


def probe(name, *options):
    return json.loads(
        subprocess.check_output(["ffprobe", "-v", "error", "-of", "json", *options, f"file:{name}"])
    )


def streams(name):
    return probe(name, "-show_streams")["streams"]


def frames(name):
    """Each one's time and checksum."""
    lines = ffmpeg(
        f"-copyts -i {name} -map 0:v:0 -fps_mode passthrough -enc_time_base 1/90000 -f framemd5 -"
    )
    return [line.split(b",")[2::3] for line in lines.splitlines() if not line.startswith(b"#")]


def packets(name, which):
    found = probe(name, "-select_streams", which, "-show_packets", "-show_data_hash", "md5")
    return [packet["data_hash"] for packet in found["packets"]]


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def succeeds(self, *words, program=COMMAND):
        done = subprocess.run([program, *words], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def fails(self, pattern, *words, program=COMMAND, **options):
        """And leaves the folder as it was."""
        before = {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}
        done = subprocess.run(
            [program, *words], capture_output=True, text=True, timeout=120, **options
        )
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, pattern)
        self.assertNotIn("Traceback", done.stderr)
        self.assertEqual(
            {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}, before
        )


class Pictures(Case):
    def test_lossless_keeps_every_frame_its_time_and_its_description(self):
        """NVDEC takes no HEVC or VP9 as small as CLIP, and would change a webcam's samples."""
        for name, making in {
            "uneven.mp4": "-vf setpts=N*N/100/TB+N/25/TB -fps_mode vfr -enc_time_base 1/1000",
            "odd.webm": "-s 257x145 -c:v libvpx-vp9",
            "ten.mp4": "-s 256x144 -pix_fmt yuv420p10le -c:v libx265 -x265-params log-level=none",
            "webcam.mkv": "-pix_fmt yuvj422p -c:v mjpeg",
            "full.mp4": "-pix_fmt yuvj420p -colorspace bt709 -color_trc iec61966-2-1",
            "wide.mp4": "-vf setsar=4/3,setparams=field_mode=bff -flags +ildct+ilme",
            "master.mkv": "-pix_fmt yuv422p10le -c:v prores_ks",
            "twelve.mp4": "-pix_fmt yuv444p12le -c:v libx265 -x265-params log-level=none",
            "gray.mkv": "-pix_fmt gray16le -c:v ffv1",
            "screen.mkv": "-s 162x96 -pix_fmt bgra -c:v ffv1",
        }.items():
            ffmpeg(f"{CLIP} -an {making} {name}")
            said = self.succeeds("--lossless", name, f"out-{name}", *NOTHING)
            self.assertEqual(frames(f"out-{name}"), frames(name), name)
            self.assertNotIn("cannot", said, name)
            before, after = (probe(n, "-show_frames")["frames"][0] for n in (name, f"out-{name}"))
            for key in [*PICTURE_FIELDS, "interlaced_frame", "top_field_first"]:
                if before.get(key) not in (None, "unknown"):
                    self.assertEqual(after.get(key), before[key], f"{key} of {name}")

    def test_hevc_of_few_frames_whatever_is_in_fresh_memory(self):
        ffmpeg(f"{CLIP} -an -pix_fmt yuv420p10le -c:v ffv1 whole.mkv")
        for count, filling in (1, "232"), (2, "232"), (2, "20"), (10, "232"):
            ffmpeg(f"-i whole.mkv -frames:v {count} -c copy in{count}-{filling}.mkv")
            name = f"in{count}-{filling}.mkv"
            with mock.patch.dict(os.environ, MALLOC_PERTURB_=filling):
                self.succeeds("--lossless", "--codec=hevc", name, "out.mp4", *NOTHING)
            self.assertEqual(frames("out.mp4"), frames(name), name)

    def test_hdr10_keeps_its_data_and_is_filtered_as_pq(self):
        ffmpeg(f"{CLIP} -an -pix_fmt yuv420p10le -c:v libx265 -x265-params {HDR10} in.mp4")
        self.assertEqual(
            self.succeeds(
                "in.mp4", "out.mp4", "backend=cpu", program=ROOT / "pipelines/flare-hdr10"
            ),
            "",
        )
        before, after = (probe(name, "-show_frames")["frames"][0] for name in ("in.mp4", "out.mp4"))
        for key in ["pix_fmt", *PICTURE_FIELDS]:
            self.assertEqual(after[key], before[key])
        hdr_data = [d for d in before["side_data_list"] if "metadata" in d["side_data_type"]]
        self.assertEqual([d for d in after["side_data_list"] if d in hdr_data], hdr_data)
        self.assertEqual(len(hdr_data), 2)
        self.assertIn(
            "Mastering display metadata cannot be kept",
            self.succeeds("--codec=vp9", "in.mp4", "out.webm", *NOTHING),
        )
        # Only in PQ is there light above white.
        self.succeeds("--lossless", "in.mp4", "lit.mp4", "cudaflare", "threshold=5")
        self.assertNotEqual(frames("lit.mp4"), frames("in.mp4"))

    def test_a_phones_rotation_is_kept_or_else_applied(self):
        ffmpeg(f"{CLIP} -an flat.mp4")
        tag = "-metadata com.apple.quicktime.model=Phone -movflags use_metadata_tags"
        try:
            ffmpeg(f"-display_rotation 90 -i flat.mp4 -c copy {tag} in.mp4")
        except subprocess.CalledProcessError:
            ffmpeg(f"-i flat.mp4 -c copy -metadata:s:v rotate=90 {tag} in.mp4")
        self.assertEqual(self.succeeds("--lossless", "in.mp4", "out.mp4", *NOTHING), "")
        self.assertEqual([s["width"] for s in streams("out.mp4")], [160])
        self.assertIn("turned upright", self.succeeds("--lossless", "in.mp4", "out.mkv", *NOTHING))
        for name in "out.mp4", "out.mkv":
            self.assertEqual(frames(name), frames("in.mp4"))

    def test_the_elements_run_in_their_order(self):
        ffmpeg("-f lavfi -i color=white:s=64x32:d=0.08 -pix_fmt gray -c:v ffv1 in.mkv")
        self.succeeds(
            "--lossless",
            "in.mkv",
            "out.mkv",
            "cudaredact",
            "zones=0,0,32,32",
            "blur",
            "radius=2",
            "videoflip",
            "method=horizontal-flip",
        )
        row = ffmpeg("-i out.mkv -pix_fmt gray -f rawvideo -")[:64]
        self.assertEqual(list(row[29:35]), [255, 204, 153, 102, 51, 0])

    def test_the_container_and_the_codec_are_those_asked_for(self):
        ffmpeg(f"{CLIP} in.mp4")
        self.assertIn("converted to libopus", self.succeeds("in.mp4", "out.webm", *NOTHING))
        self.assertIn(b"webm", Path("out.webm").read_bytes()[:64])
        self.assertEqual([s["codec_name"] for s in streams("out.webm")], ["vp9", "opus"])
        for quality in 10, 45:
            self.succeeds(
                "in.mp4", f"{quality}.mkv", *NOTHING, "--codec", "hevc", "--quality", str(quality)
            )
        self.assertEqual(streams("10.mkv")[0]["codec_name"], "hevc")
        self.assertGreater(Path("10.mkv").stat().st_size, 2 * Path("45.mkv").stat().st_size)
        self.fails("h264 into .webm", "--codec=h264", "in.mp4", "no.webm", *NOTHING)
        self.fails("vp9", "--codec=nonsense", "in.mp4", "no.mp4", *NOTHING)
        self.fails(r"\.xyz", "in.mp4", "no.xyz", *NOTHING)


class Tracks(Case):
    def test_every_track_chapter_and_tag_is_kept_or_named(self):
        Path("words.srt").write_text("1\n00:00:00,100 --> 00:00:00,300\nHello\n")
        Path("marks.txt").write_text(
            ";FFMETADATA1\ntitle=Holiday\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=2\ntitle=One\n"
            "[CHAPTER]\nTIMEBASE=1/10\nSTART=2\nEND=4\ntitle=Two\n"
        )
        tracks = (
            "-map 1 -map 0 -map 1 -map 2 -c:a:0 pcm_s16le -c:a:1 flac -metadata:s:a:1 language=fin"
        )
        tracks += " -attach marks.txt -metadata:s:t mimetype=text/plain"
        ffmpeg(f"{CLIP} -i words.srt -i marks.txt {tracks} -map_metadata 3 in.mkv")
        self.assertEqual(self.succeeds("in.mkv", "out.mkv", *NOTHING), "")
        for which in "a:0", "a:1", "s":
            self.assertEqual(packets("out.mkv", which), packets("in.mkv", which))
        self.assertEqual(streams("out.mkv")[-1]["codec_type"], "attachment")

        said = self.succeeds("in.mkv", "out.mp4", *NOTHING)
        self.assertRegex(said, "subtitle.*converted to mov_text(.|\n)*attachment.*cannot be kept")
        self.assertEqual(
            ffmpeg("-i out.mp4 -map 0:a:0 -f s16le -"), ffmpeg("-i in.mkv -map 0:a:0 -f s16le -")
        )
        for name in "out.mkv", "out.mp4":
            found = probe(name, "-show_format", "-show_chapters")
            self.assertEqual(found["format"]["tags"]["title"], "Holiday")
            self.assertEqual([c["tags"]["title"] for c in found["chapters"]], ["One", "Two"])
            self.assertEqual(streams(name)[2]["tags"]["language"], "fin")
            self.assertIn(b"Hello", ffmpeg(f"-i {name} -f srt -"))
        self.assertIn("chapters cannot be kept", self.succeeds("in.mkv", "out.avi", *NOTHING))

    def test_a_master_keeps_its_time_code_depth_and_sound(self):
        ffmpeg(
            f"{CLIP} -map 0 -map 1 -map 1 -c:v prores_ks -pix_fmt yuv422p10le "
            "-c:a pcm_s24le -timecode 10:00:00:05 in.mov"
        )
        self.assertEqual(self.succeeds("in.mov", "out.mov", *NOTHING), "")
        found = streams("out.mov")
        self.assertEqual([s["codec_tag_string"] for s in found[1:]], ["in24", "in24", "tmcd"])
        self.assertEqual(
            (found[0]["pix_fmt"], found[3]["tags"]["timecode"]), ("yuv422p10le", "10:00:00:05")
        )

    def test_an_odd_size_with_vorbis_goes_into_mp4(self):
        ffmpeg(f"{CLIP} -s 161x97 -c:v libvpx -c:a libvorbis in.webm")
        self.succeeds("in.webm", "out.mp4", *NOTHING)
        video, sound = streams("out.mp4")
        self.assertEqual((video["width"], video["height"], sound["codec_name"]), (161, 97, "aac"))

    def test_sound_stays_in_step_in_a_broadcast_stream(self):
        ffmpeg(f"{CLIP} -output_ts_offset 5000 -c:v mpeg2video in.ts")
        self.succeeds("in.ts", "out.mkv", *NOTHING)
        (video, sound), (new_video, new_sound) = (
            [float(s["start_time"]) for s in streams(n)] for n in ("in.ts", "out.mkv")
        )
        self.assertAlmostEqual(new_video - new_sound, video - sound, delta=0.002)
        self.assertLess(new_video, 1)


class Files(Case):
    def setUp(self):
        super().setUp()
        ffmpeg(f"{CLIP} -movflags faststart in.mp4")
        Path("kept.mp4").write_text("precious")

    def test_any_name_is_just_a_name(self):
        Path("100%d: it's").mkdir()
        for name in (
            "-dash.mp4",
            '100%d: it\'s/a "clip" ! of $mine %03d.mp4',
            "pipe:1.MP4",
            "a=b.mp4",
        ):
            os.link("in.mp4", name)
            self.succeeds(name, name, "backend=cpu", program=ROOT / "pipelines/despeckle")
            self.assertNotEqual(Path(name).read_bytes(), Path("in.mp4").read_bytes())
            self.assertEqual(packets(name, "a"), packets("in.mp4", "a"))

    def test_a_replaced_file_keeps_its_mode_and_its_link(self):
        Path("kept.mp4").chmod(0o600)
        Path("link.mp4").symlink_to("kept.mp4")
        self.succeeds("in.mp4", "link.mp4", *NOTHING)
        self.assertTrue(Path("link.mp4").is_symlink())
        self.assertEqual(
            (stat.S_IMODE(Path("kept.mp4").stat().st_mode), len(frames("kept.mp4"))), (0o600, 10)
        )

    def test_a_fifo_is_written_through(self):
        os.mkfifo("fifo")
        with subprocess.Popen(["cp", "fifo", "copy.mp4"]):
            self.succeeds("in.mp4", "fifo", *NOTHING)
        self.assertTrue(Path("fifo").is_fifo())
        self.assertEqual(len(frames("copy.mp4")), 10)

    def test_a_full_disk(self):
        ffmpeg("-f lavfi -i testsrc2=s=160x96:d=4 long.mp4")

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        self.fails(
            'Cannot write "kept.mp4"',
            "--lossless",
            "long.mp4",
            "kept.mp4",
            *NOTHING,
            preexec_fn=limit,
        )
        self.fails("No space left", "in.mp4", "/dev/full", *NOTHING)

    def test_an_input_that_is_cut_or_no_video(self):
        ffmpeg("-i in.mp4 -c copy in.mkv")
        for suffix in ".mp4", ".mkv":
            whole = Path("in" + suffix).read_bytes()
            Path("cut" + suffix).write_bytes(whole[: len(whole) * 4 // 5])
            self.fails("cut short", "cut" + suffix, "kept.mp4", *NOTHING)
        self.fails('"kept.mp4" as video', "kept.mp4", "in.mp4", *NOTHING)
        self.fails('no file "none.mp4"', "none.mp4", "kept.mp4", *NOTHING)

    def test_an_output_that_cannot_be_one(self):
        Path("folder.mp4").mkdir()
        self.fails("is a folder", "in.mp4", "folder.mp4", *NOTHING)
        self.fails("nowhere/out.mp4", "in.mp4", "nowhere/out.mp4", *NOTHING)

    def test_a_wrong_word_names_the_choices(self):
        for pattern, *words in (
            ("cudablur, cudadenoise", "cudasharpen"),
            ("radius, sigma, border", "cudablur", "size=3"),
            ("0 to 63", "cudamedian3d", "radius=99"),
            ("replicate, copy, black", "cudablur", "border=wrap"),
            ("true or false", "cudaflare", "flare-only=maybe"),
            ("lookahead=5", "cudamedian3d", "lookahead=5"),
            ("zones", "cudaredact", "zones=1,2"),
        ):
            self.fails(pattern, "in.mp4", "kept.mp4", *words)
        self.fails(
            "1 to 512",
            "in.mp4",
            "kept.mp4",
            "disparities=0",
            program=ROOT / "pipelines/stereo-preview",
        )
        self.assertRegex(
            subprocess.check_output([COMMAND, "--help"], text=True), "cudaflare: (.|\n)*adapt=0.0: "
        )

    def test_a_signal_leaves_the_only_copy_whole_and_a_terminal_shows_progress(self):
        ffmpeg("-f lavfi -i testsrc2=s=640x360:d=20 -preset ultrafast only.mp4")
        original, files = Path("only.mp4").read_bytes(), set(Path().iterdir())
        slow_filter = [ROOT / "pipelines/denoise", "only.mp4", "only.mp4", "backend=cpu"]
        slow_encoder = [COMMAND, "--codec=av1", "only.mp4", "only.mp4", *NOTHING]
        for number, command in (
            (signal.SIGINT, slow_filter),
            (signal.SIGTERM, slow_filter),
            (signal.SIGTERM, slow_encoder),
        ):
            screen, terminal = pty.openpty()
            job = subprocess.Popen(
                command,
                stderr=terminal,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            os.close(terminal)
            self.assertRegex(os.read(screen, 1000), rb"\d+%.* a second, .* left")
            time.sleep(1)
            (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
            self.assertEqual(job.wait(30), 130)
            os.close(screen)
            self.assertEqual(
                (Path("only.mp4").read_bytes(), set(Path().iterdir())), (original, files)
            )

    def test_a_job_that_is_stopped_and_continued_loses_nothing(self):
        ffmpeg("-f lavfi -i testsrc2=s=322x242:d=2 -preset ultrafast long.mp4")
        command = [COMMAND, "--lossless", "--codec=hevc", "long.mp4", "out.mp4", *NOTHING]
        with subprocess.Popen(command) as job:
            while job.poll() is None:
                for number, pause in (signal.SIGSTOP, 0.002), (signal.SIGCONT, 0.01):
                    job.send_signal(number)
                    time.sleep(pause)
        self.assertEqual(job.returncode, 0)
        self.assertEqual(frames("out.mp4"), frames("long.mp4"))


class Stills(Case):
    def test_deep_and_float_samples_stay_whole(self):
        chance = np.random.default_rng(20 + SEED).random((21, 33, 4), np.float32)
        for name, samples in {
            "a.png": (chance * 65535).astype(np.uint16),
            "b.tiff": (chance[..., :3] * 65535).astype(np.uint16),
            "c.png": (chance[..., 0] * 255).astype(np.uint8),
            "d.exr": chance * 60000,
            "e.hdr": chance[..., :3] * 60000,
        }.items():
            cv2.imwrite(name, samples)
            self.assertEqual(self.succeeds(name, f"%d{name}", *NOTHING), "")
            assert_array_equal(*(cv2.imread(n, cv2.IMREAD_UNCHANGED) for n in (name, f"%d{name}")))

    def test_a_photo_keeps_its_profile_and_its_orientation(self):
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        PIL.Image.new("RGB", (40, 20), "red").save("in.jpg", exif=exif, icc_profile=b"profile")
        self.succeeds("in.jpg", "out.jpg", "cudaredact", "zones=0,0,16,20")
        with PIL.Image.open("out.jpg") as out:
            self.assertEqual(
                (out.size, out.getexif()[0x0112], out.info["icc_profile"]),
                ((40, 20), 6, b"profile"),
            )
            self.assertEqual([out.getpixel((x, 9))[0] // 64 for x in (5, 30)], [0, 3])
        Path("cut.jpg").write_bytes(Path("in.jpg").read_bytes()[:-30])
        self.fails("cut.jpg", "cut.jpg", "out.jpg", *NOTHING)

    def test_a_lamp_of_any_brightness_comes_out_white(self):
        light = np.full((16, 64, 3), 0.18, np.float32)
        light[6:10, 4::12] = np.array([10, 60, 140, 1000, 60000])[:, None]
        cv2.imwrite("in.exr", light)
        self.assertIn(
            "tone-mapped",
            self.succeeds("in.exr", "out.png", program=ROOT / "pipelines/flare-still"),
        )
        self.assertEqual(cv2.imread("out.png")[8, 4::12, 1].tolist(), [255] * 5)


if __name__ == "__main__":
    main()
