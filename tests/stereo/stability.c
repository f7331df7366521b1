/* cudastereo's stability: less flicker, no trail, and nothing new is missed. */
#include "tests/stereo/views.h"

enum { WIDTH = 253, HEIGHT = 123, FRAMES = 8, SIDE = 48, TOP = 40, WALL = 6, BOX = 24 };

typedef struct {
  const char *format;
  double contrast, noise, pan;
  int box_from, box_speed, box_side;
} Scene;

static int box_left(const Scene *scene, int frame) {
  return scene->box_side > SIDE ? 0 : 80 + scene->box_speed * frame;
}

static GPtrArray *film(const Scene *scene) {
  g_autoptr(GRand) random = seeded_random(86);
  GPtrArray *clip = clip_new();
  for (int frame = 0; frame < FRAMES; frame++) {
    g_autoptr(Picture) clean = picture_new(scene->format, 2 * WIDTH, HEIGHT);
    const Views views = views_of(clean, false);
    for (int i = 0; i < 2 * WIDTH * HEIGHT; i++) {
      const int view = i % 2, x = i / 2 % WIDTH, y = i / 2 / WIDTH;
      const int u = x + view * BOX - box_left(scene, frame);
      const bool on_box = frame >= scene->box_from && u >= 0 && u < scene->box_side &&
                          y >= TOP - (scene->box_side - SIDE) && y < TOP + scene->box_side;
      const double level =
          on_box ? gravel(u, y, 1) : gravel(x + view * WALL + scene->pan * frame, y, 0);
      *intensity_at(&views, view, x, y) =
          (int)lround((116 + scene->contrast * (level - 116)) * clean->max_code / 255);
    }
    g_ptr_array_add(clip, picture_with_noise(clean, scene->noise, random));
  }
  return clip;
}

static GPtrArray *match(const GPtrArray *clip, const char *more) {
  g_autofree char *description = g_strconcat("cudastereo disparities=32 ", more, NULL);
  return filter_clip(description, clip, NULL);
}

static double error_of(const Picture *map) {
  double sum = 0;
  FOR_EACH_PIXEL (map, 0, x, y)
    sum += fmin(fabs(*picture_at(map, 0, x, y) / 256.0 - WALL), 2);
  return sum / (WIDTH * HEIGHT);
}

static void a_noisy_rig_gets_steadier_still_or_panning(void) {
  static const Scene scenes[] = {{"GRAY8", 0.15, 4, 0, FRAMES, 0, 0},
                                 {"P010_10LE", 0.15, 4, 3, FRAMES, 0, 0},
                                 {"BGRx", 0.15, 4, 1.5, FRAMES, 0, 0}};
  for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
    g_autoptr(GPtrArray) clip = film(&scenes[i]);
    g_autoptr(GPtrArray) plain = match(clip, "");
    g_autoptr(GPtrArray) steady = match(clip, "stability=1");
    const double before = error_of(plain->pdata[FRAMES - 1]),
                 after = error_of(steady->pdata[FRAMES - 1]);
    expect(after < 0.7 * before, "scene %zu: an error of %g becomes %g", i, before, after);
    g_autoptr(GPtrArray) on_cpu = on_gpu() ? match(clip, "stability=1 backend=cpu") : NULL;
    for (int frame = 0; frame < FRAMES && on_cpu; frame++)
      expect_close(steady->pdata[frame], on_cpu->pdata[frame], 0, "the back ends");
  }
}

/* A box that appears, one that crosses the view, and one that fills it at once. */
static void what_is_new_shows_at_once_and_leaves_no_trail(void) {
  static const Scene scenes[] = {{"GRAY8", 1, 3, 0, 5, 0, SIDE},
                                 {"GRAY8", 0.3, 3, 2, 5, 0, SIDE},
                                 {"GRAY8", 1, 3, 0, 0, 10, SIDE},
                                 {"GRAY8", 0.3, 3, 0, 0, 10, SIDE},
                                 {"GRAY8", 0.3, 2, 0, 5, 0, 2 * WIDTH}};
  for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
    g_autoptr(GPtrArray) clip = film(&scenes[i]);
    g_autoptr(GPtrArray) plain = match(clip, "");
    g_autoptr(GPtrArray) steady = match(clip, "stability=1");
    double lost = 0;
    for (int frame = scenes[i].box_from; frame < FRAMES; frame++) {
      const int left = MAX(box_left(&scenes[i], frame), 80);
      const int box[] = {left, TOP, SIDE, SIDE}, behind[] = {left - 60, TOP, 40, SIDE};
      const double found = share_within(steady->pdata[frame], box, BOX - 1, BOX + 1);
      const double usual = share_within(plain->pdata[frame], box, BOX - 1, BOX + 1);
      const double trail = share_within(steady->pdata[frame], behind, BOX - 2, 32) -
                           share_within(plain->pdata[frame], behind, BOX - 2, 32);
      expect(usual > 0.8 && found > usual - 0.03 && trail < 0.02,
             "scene %zu, frame %d: %g of %g is found, with a trail of %g", i, frame, found, usual,
             trail);
      lost += (usual - found) / (FRAMES - scenes[i].box_from);
    }
    expect(lost < 0.01, "scene %zu: %g less is found on average", i, lost);
  }
}

static void a_flush_forgets_the_earlier_frames(void) {
  g_autoptr(GPtrArray) clip = film(&(Scene){"GRAY8", 0.15, 4, 0, FRAMES, 0, 0});
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=32 stability=1");
  g_autoptr(Picture) first = harness_filter(harness, clip->pdata[0]);
  picture_free(harness_filter(harness, clip->pdata[1]));
  harness_flush(harness);
  g_autoptr(Picture) again = harness_filter(harness, clip->pdata[0]);
  expect_close(again, first, 0, "after a flush");
}

static const Test tests[] = {
    TEST(a_noisy_rig_gets_steadier_still_or_panning, ON_BOTH),
    TEST(what_is_new_shows_at_once_and_leaves_no_trail, ON_BOTH),
    TEST(a_flush_forgets_the_earlier_frames, ON_BOTH),
    {0},
};
SUITE("stereo-stability", tests)
