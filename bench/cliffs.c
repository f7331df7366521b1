/* Walks every parameter that sets a size, and finds the worst steps in time.
 *
 * Values are an eighth apart at most. Between two that run different algorithms, the switch is
 * found by halving. Every point goes to the CSV, and the worst of each walk to stderr. */
#include "bench/bench.h"

enum { MOST_FORMATS = 3, SMALLEST_THAT_COUNTS = 3 };

typedef struct {
  const char *filter, *size, *settings, *parameter;
  int least, most;
  double unit;
  const char *formats[MOST_FORMATS]; /* 8 bits, the same at 16, and floats */
} Walk;

#define HD "1920x1080"
#define GRAYS "GRAY8", "GRAY16_LE"

enum { PLOTTED = 3 }; /* the first ones */

static const Walk walks[] = {
    {"blur", "3840x2160", "", "radius", 1, 1024, 1, {GRAYS, "GRAY_F32"}},
    {"blur", "3840x2160", "", "sigma", 1, 3584, 1 / 3.5, {GRAYS, "GRAY_F32"}},
    {"median", HD, "frames=1,", "radius", 1, 63, 1, {GRAYS, "GRAY_F32"}},
    {"blur", HD, "", "radius", 1, 1024, 1, {"RGBA", "RGBA64_LE", "RGBA_F32"}},
    {"blur", "3840x2160", "", "radius", 1, 1024, 1, {"NV12", "P016_LE"}},
    {"blur", HD, "", "sigma", 1, 3584, 1 / 3.5, {"RGBA", "RGBA64_LE", "RGBA_F32"}},
    {"median", HD, "frames=3,", "radius", 1, 63, 1, {GRAYS}},
    {"median", HD, "frames=10,", "radius", 1, 63, 1, {GRAYS}},
    {"median", HD, "radius=0,", "frames", 1, 255, 1, {GRAYS}},
    {"median", HD, "radius=1,", "frames", 1, 255, 1, {GRAYS}},
    {"median", HD, "radius=7,", "frames", 1, 64, 1, {GRAYS}},
    {"nlm", HD, "noise=10,", "search-radius", 1, 20, 1, {GRAYS, "GRAY_F32"}},
    {"nlm", HD, "noise=10,", "patch-radius", 0, 7, 1, {GRAYS, "GRAY_F32"}},
    {"nlm", HD, "noise=10,", "frames", 1, 15, 1, {GRAYS}},
    {"denoise", HD, "", "frames", 1, 9, 1, {GRAYS}},
    {"flare", HD, "", "size", 1, 40, 0.01, {"NV12", "P016_LE", "RGB_F32"}},
    {"flare", HD, "", "ghosts", 0, 8, 1, {"NV12"}},
    {"stereo", "2560x960", "", "disparities", 1, 64, 4, {GRAYS}},
    {"stereocost", "2560x960", "", "disparities", 1, 64, 4, {"GRAY8"}},
};

typedef struct {
  int value;
  double us;
  char algorithms[CF_ALGORITHMS_SIZE];
} Point;

/* A walk in one format. */
typedef struct {
  const Walk *walk;
  const char *format;
  Work work;
  Fixture stages[PICTURE + 1];
  double worst_step;
  int worst_value;
} Track;

static char *describe(const Track *track, int value) {
  const Walk *walk = track->walk;
  return g_strdup_printf("%s:%s:%s:%s%s=%.6g", walk->filter, track->format, walk->size,
                         walk->settings, walk->parameter, value * walk->unit);
}

static Point measure(Track *track, int value) {
  g_autofree char *description = describe(track, value);
  Work work;
  work_parse(&work, description);
  Point point = {.value = value};
  for (Content content = NOISE; content <= PICTURE; content++) {
    const double us = time_roughly(&track->stages[content], &work);
    point.us = MAX(point.us, us);
  }
  work_clear(&track->work);
  track->work = work;
  for (Content content = NOISE; content <= PICTURE; content++)
    track->stages[content].work = &track->work;
  g_strlcpy(point.algorithms, track->stages->device->algorithms, sizeof point.algorithms);
  print_row(description, point.us, NULL, NAN);
  return point;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the gap. */
static void compare(Track *track, const Point *low, const Point *high) {
  if (high->value - low->value > 1 && !g_str_equal(low->algorithms, high->algorithms)) {
    const Point middle = measure(track, (low->value + high->value) / 2);
    compare(track, low, &middle);
    compare(track, &middle, high);
  } else if (low->value >= SMALLEST_THAT_COUNTS && high->us / low->us > track->worst_step) {
    track->worst_step = high->us / low->us;
    track->worst_value = high->value;
  }
}

static int next_value(const Walk *walk, int value) {
  return value == walk->most ? value + 1 : MIN(value + MAX(value / 8, 1), walk->most);
}

/* Returns the time of each value that it stepped on. */
static double *follow(const Walk *walk, const char *format, CfDevice *device) {
  Track track = {walk, .format = format};
  g_autofree char *last = describe(&track, walk->most);
  work_parse(&track.work, last);
  for (Content content = NOISE; content <= PICTURE; content++)
    track.stages[content] = fixture_for(&track.work, device, content);

  double *times = g_new0(double, walk->most + 1);
  Point before = {0};
  for (int value = walk->least; value <= walk->most; value = next_value(walk, value)) {
    const Point point = measure(&track, value);
    times[value] = point.us;
    if (value > walk->least)
      compare(&track, &before, &point);
    before = point;
  }
  g_autofree char *worst = describe(&track, track.worst_value);
  g_printerr("%5.2f times the step before: %s\n", track.worst_step, worst);
  for (Content content = NOISE; content <= PICTURE; content++)
    fixture_clear(&track.stages[content]);
  work_clear(&track.work);
  return times;
}

static void compare_depths(const Walk *walk, const double *bytes, const double *deep) {
  int worst = walk->least;
  for (int value = walk->least; value <= walk->most; value = next_value(walk, value))
    worst = deep[value] / bytes[value] > deep[worst] / bytes[worst] ? value : worst;
  g_autofree char *description = describe(&(Track){walk, .format = walk->formats[1]}, worst);
  g_printerr("%5.2f times 8 bits:          %s\n", deep[worst] / bytes[worst], description);
}

static void run_walk(const Walk *walk, CfDevice *device) {
  double *times[MOST_FORMATS] = {NULL};
  for (int i = 0; i < MOST_FORMATS && walk->formats[i]; i++)
    times[i] = follow(walk, walk->formats[i], device);
  if (times[0] && times[1])
    compare_depths(walk, times[0], times[1]);
  for (int i = 0; i < MOST_FORMATS; i++)
    g_free(times[i]);
}

void run_cliffs(CfDevice *device, const char *filter) {
  for (const Walk *walk = walks; walk < walks + G_N_ELEMENTS(walks); walk++)
    if (g_str_has_prefix(walk->filter, filter))
      run_walk(walk, device);
}

void run_sweep(CfDevice *device) {
  for (int i = 0; i < PLOTTED; i++)
    run_walk(&walks[i], device);
}
