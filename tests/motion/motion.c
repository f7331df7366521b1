/* The motion search, on pictures whose motion is known. */
#include "filters/denoise/operations.h"
#include "tests/support/device.h"

enum { W = 203, H = 141, FRAMES = 3 };

typedef struct {
  TestDevice *device;
  const CfMotionOperations *operations;
  CfMotionTracker tracker;
  CfBuffer scratch;
  uint16_t frames[FRAMES][H][W];
} Case;

static Case *case_new(void) {
  Case *c = g_new0(Case, 1);
  c->device = test_device_new();
  c->operations = cf_denoise_operations(c->device->handle)->motion;
  return c;
}

static void case_free(Case *c) {
  cf_buffer_release(c->device->handle, &c->tracker.memory);
  cf_buffer_release(c->device->handle, &c->scratch);
  test_device_free(c->device);
  g_free(c);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)

/* Waves of many lengths and directions, moved by (dx, dy). */
static void draw(Case *c, int frame, int seed, double dx, double dy, double gain) {
  g_autoptr(GRand) random = seeded_random(seed);
  double waves[24][3];
  for (int i = 0; i < 24; i++) {
    const double frequency = 0.02 * pow(1.17, i), angle = g_rand_double(random) * 2 * G_PI;
    waves[i][0] = frequency * cos(angle), waves[i][1] = frequency * sin(angle);
    waves[i][2] = g_rand_double(random) * 2 * G_PI;
  }
  FOR_GRID (y, H, x, W) {
    double sum = 0;
    for (int i = 0; i < 24; i++)
      sum += sin(waves[i][0] * (x - dx) + waves[i][1] * (y - dy) + waves[i][2]) * (12 - i / 3.0);
    c->frames[frame][y][x] = (uint16_t)CLAMP(257 * gain * (128 + sum), 0, UINT16_MAX);
  }
}

static CfStack window_of(const Case *c) {
  CfPlane all = test_device_plane(c->device, c->frames, W, H * FRAMES, CF_U16);
  all.height = H;
  return (CfStack){all, (size_t)all.stride * H, FRAMES, 0, FRAMES, 1};
}

static CfMotion find_in(Case *c, CfStack window, int64_t number) {
  CfMotion motion =
      cf_find_motion(&c->tracker, c->device->handle, c->operations, &window, number, &c->scratch);
  CfVectors *vectors = &motion.vectors;
  vectors->cells = test_device_fetch_bytes(
      c->device, vectors->cells, FRAMES * vectors->across * vectors->down * (int)sizeof(CfVector));
  motion.scenes = test_device_fetch_bytes(c->device, motion.scenes, sizeof(CfScenes));
  return motion;
}

static CfMotion find(Case *c, int64_t number) {
  return find_in(c, window_of(c), number);
}

static double mean_below(const Case *c, int frame, int level, int x, int y) {
  const int step = 1 << level;
  x = MIN(x, (W - 1) / step), y = MIN(y, (H - 1) / step);
  double sum = 0;
  for (int i = 0; i < 4 && level > 0; i++)
    sum += mean_below(c, frame, level - 1, 2 * x + i % 2, 2 * y + i / 2) / 4;
  return level > 0 ? sum : c->frames[frame][y][x] / 257.0;
}

static void each_level_of_the_pyramid_holds_means_of_the_one_below(void) {
  g_autoptr(Case) c = case_new();
  for (int frame = 0; frame < FRAMES; frame++)
    draw(c, frame, frame, 0, 0, 1);
  CfPyramid pyramid = {8, {window_of(c)}};
  for (int level = 1; level < pyramid.count; level++) {
    const int height = ((H - 1) >> level) + 1;
    CfPlane all =
        test_device_plane(c->device, NULL, ((W - 1) >> level) + 1, height * FRAMES, CF_F32);
    all.height = height;
    pyramid.levels[level] = (CfStack){all, (size_t)all.stride * height, FRAMES, 0, FRAMES, 1};
  }
  c->operations->build_pyramid(c->device->handle, &pyramid);
  for (int i = FRAMES; i < pyramid.count * FRAMES; i++) {
    const CfPlane plane = cf_stack_plane(&pyramid.levels[i / FRAMES], i % FRAMES);
    const float *actual = test_device_fetch(c->device, &plane);
    FOR_GRID (y, plane.height, x, plane.width)
      expect(fabs(*actual++ - mean_below(c, i % FRAMES, i / FRAMES, x, y)) < 1e-3,
             "level %d at (%d, %d)", i / FRAMES, x, y);
  }
}

static void a_pan_is_found_to_a_fraction_of_a_sample(void) {
  static const double pans[][2] = {{0, 0}, {0.5, -0.25}, {3, 1}, {-6.4, 2.7}, {13.25, -9.5}};
  g_autoptr(Case) c = case_new();
  for (size_t n = 0; n < G_N_ELEMENTS(pans); n++) {
    for (int frame = 0; frame < FRAMES; frame++)
      draw(c, frame, 1, (frame - 1) * pans[n][0], (frame - 1) * pans[n][1], 1);
    const CfMotion motion = find(c, 1);
    for (int frame = 0; frame < FRAMES; frame += 2) {
      int close = 0, cells = 0;
      FOR_GRID (row, H / 8 - 6, column, W / 8 - 6) {
        const CfVector found = *cf_motion_cell(&motion.vectors, frame, column + 3, row + 3);
        close += hypot(found.x / 8.0 - (frame - 1) * pans[n][0],
                       found.y / 8.0 - (frame - 1) * pans[n][1]) <= (n == 0 ? 0 : 0.5);
        cells++;
      }
      expect(close >= (n == 0 ? 1 : 0.85) * cells, "pan %zu: %d of %d are close", n, close, cells);
      expect(motion.scenes->of[frame].kind == (n == 0 ? CF_SCENE_COPY : CF_SCENE_SAME), "pan %zu",
             n);
    }
  }
}

/* The frames' top left at 8 bits, as the first of so many channels. */
static CfStack bytes_of(const Case *c, int width, int channels) {
  g_autofree uint8_t *bytes = g_malloc0((size_t)FRAMES * H * width * channels);
  FOR_GRID (y, FRAMES * H, x, width)
    bytes[(ptrdiff_t)(y * width + x) * channels] = c->frames[y / H][y % H][x] >> 8;
  CfPlane all = test_device_plane(c->device, bytes, width * channels, H * FRAMES, CF_U8);
  all.width = width, all.height = H, all.channels = channels;
  return (CfStack){all, (size_t)all.stride * H, FRAMES, 0, FRAMES, 1};
}

/* A GPU reads a plane of bytes by the word, also where it is mirrored. */
static void interleaving_changes_no_vector(void) {
  static const int widths[] = {1, 2, 7, 9, 64, 65, 66, W};
  g_autoptr(Case) c = case_new();
  for (int frame = 0; frame < FRAMES; frame++)
    draw(c, frame, 1, (frame - 1) * 6.4, (frame - 1) * -2.7, 1);
  for (size_t n = 0; n < G_N_ELEMENTS(widths); n++) {
    const CfVectors alone = find_in(c, bytes_of(c, widths[n], 1), 1).vectors;
    const CfVectors interleaved = find_in(c, bytes_of(c, widths[n], 2), 1).vectors;
    for (int frame = 0; frame < FRAMES; frame += 2)
      expect(memcmp(cf_motion_cell(&alone, frame, 0, 0), cf_motion_cell(&interleaved, frame, 0, 0),
                    sizeof(CfVector) * alone.across * alone.down) == 0,
             "frame %d at a width of %d", frame, widths[n]);
  }
}

static void fades_are_measured_and_cuts_are_remembered(void) {
  g_autoptr(Case) c = case_new();
  for (int number = 1; number < 7; number++) {
    for (int frame = 0; frame < FRAMES; frame++)
      draw(c, frame, number + frame - 1 < 4 ? 2 : 3, 0, 0, pow(0.98, number + frame));
    const CfScenes *scenes = find(c, number).scenes;
    expect((scenes->of[0].kind == CF_SCENE_OTHER) == (number == 4) &&
               (scenes->of[2].kind == CF_SCENE_OTHER) == (number == 3),
           "the scenes around frame %d", number);
    expect(scenes->latest_cut == (number < 4 ? 0 : 4), "the latest cut at frame %d", number);
    const double undone = scenes->of[0].gain * 100 + scenes->of[0].offset;
    expect(number == 4 || fabs(undone - 98) < 0.2, "the fade makes %g of 100", undone);
  }
  expect(find(c, 1).scenes->latest_cut == 0, "a new stream remembers a cut");
}

static const Test tests[] = {
    TEST(each_level_of_the_pyramid_holds_means_of_the_one_below, ON_BOTH),
    TEST(a_pan_is_found_to_a_fraction_of_a_sample, ON_BOTH),
    TEST(interleaving_changes_no_vector, ON_BOTH),
    TEST(fades_are_measured_and_cuts_are_remembered, ON_BOTH),
    {0},
};
SUITE("motion", tests)
