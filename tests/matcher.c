#include "tests/matcher.h"

enum { INVALID = -1, UNIT = 128 };

typedef struct {
  const Views *views;
  const Matcher *matcher;
  int *costs, *sums;
} Volume;

static int *cells_at(const Volume *volume, int *cells, int x, int y) {
  return cells + ((size_t)y * volume->views->width + x) * volume->matcher->disparities;
}

static bool is_inside(const Views *views, int x, int y) {
  return x >= 0 && x < views->width && y >= 0 && y < views->height;
}

static int gradient_at(const Views *views, int view, int x, int y) {
  double sobel = 0;
  for (int dy = -1; dy <= 1; dy++)
    sobel += (2 - abs(dy)) *
             (*intensity_at(views, view, x + 1, y + dy) - *intensity_at(views, view, x - 1, y + dy));
  const int scaled = (int)floor(sobel * 256 / (views->frame->max_code + 1) / 2);
  return CLAMP(scaled, -127, 127);
}

static int cost_at(const Views *views, int x, int y, int d) {
  if (!is_inside(views, x - d, y))
    return 14;
  const int gradients = abs(gradient_at(views, 0, x, y) - gradient_at(views, 1, x - d, y));
  return census_distance(views, x, y, d, 5) + MIN(gradients, 12);
}

static int rise_of(const Matcher *matcher, const int *before, int index, int p2) {
  int least = G_MAXINT;
  int best = G_MAXINT;
  for (int other = 0; other < matcher->disparities; other++) {
    const int penalty = other == index ? 0 : abs(other - index) == 1 ? matcher->p1 : p2;
    least = MIN(least, before[other]);
    best = MIN(best, before[other] + penalty);
  }
  return best - least;
}

static void add_path(const Volume *volume, int dx, int dy) {
  const Views *views = volume->views;
  const Matcher *matcher = volume->matcher;
  g_autofree int *path = g_new0(int, (size_t)views->width * views->height * matcher->disparities);
  for (int n = 0; n < views->width * views->height; n++) {
    const int x = dx < 0 ? views->width - 1 - n % views->width : n % views->width;
    const int y = dy < 0 ? views->height - 1 - n / views->width : n / views->width;
    const int edge = abs(top_byte_at(views, 0, x, y) - top_byte_at(views, 0, x - dx, y - dy));
    const int p2 = MAX(matcher->p2 * 16 / (16 + edge), matcher->p1);
    for (int i = 0; i < matcher->disparities; i++) {
      int total = cells_at(volume, volume->costs, x, y)[i];
      if (is_inside(views, x - dx, y - dy))
        total += rise_of(matcher, cells_at(volume, path, x - dx, y - dy), i, p2);
      cells_at(volume, path, x, y)[i] = total;
      cells_at(volume, volume->sums, x, y)[i] += total;
    }
  }
}

/* The index that the right pixel prefers which left pixel x meets at `index`. */
static int right_choice(const Volume *volume, int x, int y, int index) {
  int choice = 0;
  int least = G_MAXINT;
  for (int i = 0; i < volume->matcher->disparities; i++) {
    if (is_inside(volume->views, x - index + i, y) &&
        cells_at(volume, volume->sums, x - index + i, y)[i] < least) {
      least = cells_at(volume, volume->sums, x - index + i, y)[i];
      choice = i;
    }
  }
  return choice;
}

static int choose(const Volume *volume, int x, int y) {
  const Matcher *matcher = volume->matcher;
  const int *sums = cells_at(volume, volume->sums, x, y);
  int best = 0;
  for (int i = 0; i < matcher->disparities; i++)
    best = sums[i] < sums[best] ? i : best;
  for (int i = 0; i < matcher->disparities; i++)
    if (abs(i - best) > 1 && sums[i] * (100 - matcher->uniqueness) < sums[best] * 100)
      return INVALID;
  if (!is_inside(volume->views, x - matcher->min_disparity - best, y) ||
      abs(right_choice(volume, x, y, best) - best) > 1)
    return INVALID;
  if (best == 0 || best == matcher->disparities - 1)
    return best * UNIT;
  const int slope = MAX(sums[best - 1], sums[best + 1]) - sums[best];
  return best * UNIT + 63 * (sums[best - 1] - sums[best + 1]) / slope;
}

/* Labels spread between joined neighbours until nothing changes. */
static void remove_speckles(Picture *map, int largest) {
  const int count = map->width[0] * map->height[0];
  const int *values = map->codes[0];
  g_autofree int *labels = g_new0(int, count);
  g_autofree int *sizes = g_new0(int, count);
  for (int n = 0; n < count; n++)
    labels[n] = n;
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < 2 * count; i++) {
      const int a = i / 2;
      const int b = i % 2 ? a + map->width[0] : (a + 1) % map->width[0] ? a + 1 : count;
      if (b < count && MIN(values[a], values[b]) != INVALID && abs(values[a] - values[b]) <= UNIT &&
          labels[a] != labels[b]) {
        labels[a] = labels[b] = MIN(labels[a], labels[b]);
        changed = true;
      }
    }
  }
  for (int n = 0; n < count; n++)
    sizes[labels[n]]++;
  for (int n = 0; n < count; n++)
    map->codes[0][n] = sizes[labels[n]] <= largest ? INVALID : values[n];
}

static int filled_value(const Picture *map, int x, int y) {
  int least = G_MAXINT;
  for (int step = -1; step <= 1; step += 2) {
    int u = x;
    while (u >= 0 && u < map->width[0] && *picture_at(map, 0, u, y) == INVALID)
      u += step;
    if (u >= 0 && u < map->width[0])
      least = MIN(least, *picture_at(map, 0, u, y));
  }
  return least == G_MAXINT ? INVALID : least;
}

static int compare_ints(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

Picture *match_by_definition(const Views *views, const Matcher *matcher) {
  const size_t cells = (size_t)views->width * views->height * matcher->disparities;
  g_autofree int *costs = g_new0(int, cells);
  g_autofree int *sums = g_new0(int, cells);
  const Volume volume = {views, matcher, costs, sums};
  g_autoptr(Picture) map = picture_new("GRAY16_LE", views->width, views->height);
  FOR_EACH_PIXEL (map, 0, x, y)
    for (int i = 0; i < matcher->disparities; i++)
      cells_at(&volume, costs, x, y)[i] = cost_at(views, x, y, matcher->min_disparity + i);
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (abs(dx) + abs(dy) == 1 || (dx * dy != 0 && matcher->paths == 8))
        add_path(&volume, dx, dy);
  FOR_EACH_PIXEL (map, 0, x, y)
    *picture_at(map, 0, x, y) = choose(&volume, x, y);
  remove_speckles(map, matcher->speckle_size);

  g_autoptr(Picture) filled = picture_like(map);
  FOR_EACH_PIXEL (map, 0, x, y)
    *picture_at(filled, 0, x, y) =
        matcher->fills_holes ? filled_value(map, x, y) : *picture_at(map, 0, x, y);
  Picture *out = picture_like(map);
  FOR_EACH_PIXEL (out, 0, x, y) {
    int window[25];
    for (int i = 0; i < 25; i++)
      window[i] = picture_near(filled, 0, x, y, i % 5 - 2, i / 5 - 2);
    qsort(window, 25, sizeof *window, compare_ints);
    *picture_at(out, 0, x, y) = window[12] == INVALID ? 0 : MAX(window[12], 1);
  }
  return out;
}
