/* cudaredact with follow=true, on heads whose paths are known. */
#include "tests/support/harness.h"

enum { W = 320, H = 160, HEAD = 28, FRAMES = 16 };

typedef struct {
  int x, y, dx, dy;
  int seen; /* the one frame in which it is detected */
} Walker;

typedef struct {
  const char *format;
  Walker walkers[2];
  int count;
  int post[2]; /* the columns between which something stands before them */
} Scene;

static bool is_on(Walker walker, int frame, int x, int y) {
  return (unsigned)(x - walker.x - frame * walker.dx) < HEAD &&
         (unsigned)(y - walker.y - frame * walker.dy) < HEAD;
}

/* No sample of it is black. */
static Picture *draw(const Scene *scene, int frame) {
  Picture *picture = picture_waves(scene->format, W, H, 9, 0, 0);
  for (int n = 0; n < scene->count; n++) {
    const Walker walker = scene->walkers[n];
    g_autoptr(Picture) head = picture_waves(scene->format, HEAD, HEAD, n, 0, 0);
    for (int c = 0; c < 3 && c < picture->components && picture->width[c] == W; c++)
      FOR_EACH_PIXEL (picture, c, x, y)
        if (is_on(walker, frame, x, y) && (x < scene->post[0] || x >= scene->post[1]))
          *picture_at(picture, c, x, y) = *picture_at(head, c, x - walker.x - frame * walker.dx,
                                                      y - walker.y - frame * walker.dy) +
                                          (n ? -1 : 1) * picture->max_code / 8;
  }
  return picture;
}

/* Expects each walker to be covered in every frame. Returns the most that was covered, in heads. */
static double most_covered(const Scene *scene, const char *description) {
  g_autoptr(Harness) harness = harness_new(description);
  for (int frame = 0; frame < FRAMES; frame++) {
    g_autoptr(Picture) picture = draw(scene, frame);
    harness_set_caps(harness, picture);
    GstBuffer *buffer = harness_buffer(harness, picture);
    for (const Walker *w = scene->walkers; w < scene->walkers + scene->count; w++)
      if (w->seen == frame)
        gst_buffer_add_video_region_of_interest_meta(buffer, "face", w->x + frame * w->dx,
                                                     w->y + frame * w->dy, HEAD, HEAD);
    expect(harness_push_buffer(harness, buffer) == GST_FLOW_OK, "frame %d fails", frame);
  }
  harness_end(harness);
  int most = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    g_autoptr(Picture) out = harness_pull(harness);
    int count = 0;
    FOR_EACH_PIXEL (out, 0, x, y) {
      const bool is_black = *picture_at(out, 0, x, y) < out->max_code / 10;
      count += is_black;
      for (int n = 0; n < scene->count; n++)
        expect(is_black || !is_on(scene->walkers[n], frame, x, y) ||
                   (x >= scene->post[0] && x < scene->post[1]),
               "%s: walker %d shows at %d,%d of frame %d", scene->format, n, x, y, frame);
    }
    most = MAX(most, count);
  }
  return (double)most / HEAD / HEAD;
}

/* The margin alone makes it 1.7 heads, and a trail would make it more than 4. */
static void the_cover_stays_on_a_head_and_leaves_no_trail(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "P010_10LE", "BGRx", "YUY2"};
  g_autoptr(GRand) random = seeded_random(33);
  for (size_t n = 0; n < G_N_ELEMENTS(formats); n++) {
    const Walker walker = {20, 66, g_rand_int_range(random, 4, 15), g_rand_int_range(random, -3, 4),
                           .seen = 0};
    const double heads =
        most_covered(&(Scene){formats[n], {walker}, .count = 1}, "cudaredact follow=true");
    expect(heads < 2.5, "%s: %.1f heads are covered", formats[n], heads);
  }
}

static void lookahead_follows_it_backwards(void) {
  const Scene scene = {"GRAY8", {{280, 30, -11, 4, .seen = 9}}, .count = 1};
  const double heads = most_covered(&scene, "cudaredact follow=true lookahead=9");
  expect(heads < 2.5, "%.1f heads are covered", heads);
}

static void heads_that_cross_stay_covered(void) {
  const Scene scene = {"GRAY8", {{60, 60, .dx = 9}, {200, 66, .dx = -8}}, .count = 2};
  const double heads = most_covered(&scene, "cudaredact follow=true");
  expect(heads < 16, "%.1f heads are covered", heads);
}

static void a_head_is_covered_as_it_comes_out_from_behind_a_post(void) {
  const Scene scene = {"GRAY8", {{40, 60, .dx = 10}}, 1, {110, 150}};
  const double heads = most_covered(&scene, "cudaredact follow=true");
  expect(heads > 2.5 && heads < 16, "%.1f heads are covered", heads);
}

static const Test tests[] = {
    TEST(the_cover_stays_on_a_head_and_leaves_no_trail, ON_BOTH),
    TEST(lookahead_follows_it_backwards, ON_BOTH),
    TEST(heads_that_cross_stay_covered, ON_BOTH),
    TEST(a_head_is_covered_as_it_comes_out_from_behind_a_post, ON_BOTH),
    {0},
};
SUITE("redact-follow", tests)
