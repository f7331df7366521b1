#include "tests/stereo/matcher.h"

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

static int level(const Views *views, int view, int x, int y) {
  return *intensity_at(views, view, x, y);
}

/* Both views at 16 bits. Up to 8 top bits that a grid of 64x64 samples leaves unused are dropped.
 */
static Picture *widened(const Views *views) {
  int most = 255;
  for (int i = 0; i < 2 * 64 * 64; i++)
    most = MAX(most,
               level(views, i % 2, i / 2 % 64 * views->width / 64, i / 128 * views->height / 64));
  int scale = 1;
  while (2 * scale * most <= 65535)
    scale *= 2;
  Picture *wide = picture_new("GRAY16_LE", 2 * views->width, views->height);
  FOR_EACH_PIXEL (wide, 0, x, y)
    *picture_at(wide, 0, x, y) =
        MIN(scale * level(views, x / views->width, x % views->width, y), 65535);
  return wide;
}

/* To 8-bit code values, rounding down. */
static int in_bytes(double value) {
  return (int)floor(value / 256);
}

static int smoothed(const Views *views, int view, int x, int y) {
  int sum = 0;
  for (int i = 0; i < 9; i++)
    sum += (i % 3 == 1 ? 2 : 1) * (i / 3 == 1 ? 2 : 1) *
           level(views, view, x + i % 3 - 1, y + i / 3 - 1);
  return sum / 16;
}

static int guide_at(const Views *views, int x, int y) {
  return in_bytes(
      smoothed(views, 0, CLAMP(x, 0, views->width - 1), CLAMP(y, 0, views->height - 1)));
}

static bool is_edge(const Views *views, int x, int y) {
  return abs(guide_at(views, x + 1, y) - guide_at(views, x - 1, y)) > 6;
}

/* Three Sobel responses side by side, and the plain difference. */
static int gradient_at(const Views *views, int view, int x, int y, int which) {
  static const double weights[4][3] = {{.25, .5, .25}, {.5, 1, .5}, {.25, .5, .25}, {0, 2, 0}};
  const int column = which < 3 ? x + which - 1 : x;
  double sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    sum += weights[which][dy + 1] *
           (level(views, view, column + 1, y + dy) - level(views, view, column - 1, y + dy));
  return CLAMP(in_bytes(sum), -127, 127);
}

/* What a pixel is compared by: the steps to its 5x5 neighbours, and its gradients. */
typedef struct {
  int steps[25], gradients[4], intensity;
} Feature;

static int ring_of(int neighbour) {
  return MAX(abs(neighbour % 5 - 2), abs(neighbour / 5 - 2));
}

static bool is_coarse(int neighbour) {
  return ring_of(neighbour) == 2 && neighbour % 2 == 0;
}

static Feature feature_at(const Views *views, int view, int x, int y) {
  Feature feature = {.intensity = in_bytes(level(views, view, x, y))};
  for (int i = 0; i < 25; i++) {
    const int dx = i % 5 - 2, dy = i / 5 - 2;
    feature.steps[i] = is_coarse(i)
                           ? smoothed(views, view, x + 3 * dx, y + dy) - smoothed(views, view, x, y)
                           : level(views, view, x + dx, y + dy) - level(views, view, x, y);
  }
  for (int which = 0; which < 4; which++)
    feature.gradients[which] = gradient_at(views, view, x, y, which);
  return feature;
}

/* `right` is NULL outside its view. */
static int cost_of(const Feature *left, const Feature *right) {
  int census = 0, gradients = 0, coarse_steps = 0;
  for (int i = 0; i < 25; i++) {
    coarse_steps += is_coarse(i) ? abs(left->steps[i]) : 0;
    if (right && (ring_of(i) == 1 || in_bytes(abs(left->steps[i])) < (is_coarse(i) ? 7 : 20)))
      census += (left->steps[i] < 0) != (right->steps[i] < 0);
  }
  for (int which = 0; which < 4 && right; which++)
    gradients += abs(left->gradients[which] - right->gradients[which]);
  const int sum =
      right ? census + MIN(gradients, 14) + abs(left->intensity - right->intensity) / 4 : 22;
  return MIN(sum / (in_bytes(coarse_steps) < 26 ? 4 : 2) * 2, 30);
}

static void find_costs(const Volume *volume, int y) {
  const Views *views = volume->views;
  g_autofree Feature *right = g_new(Feature, views->width);
  for (int x = 0; x < views->width; x++)
    right[x] = feature_at(views, 1, x, y);
  for (int x = 0; x < views->width; x++) {
    const Feature left = feature_at(views, 0, x, y);
    for (int i = 0; i < volume->matcher->disparities; i++) {
      const int u = x - volume->matcher->min_disparity - i;
      cells_at(volume, volume->costs, x, y)[i] =
          cost_of(&left, is_inside(views, u, y) ? &right[u] : NULL);
    }
  }
}

static int rise_of(const Matcher *matcher, const int *before, int index, int p1, int p2) {
  int least = G_MAXINT;
  int best = G_MAXINT;
  for (int other = 0; other < matcher->disparities; other++) {
    const int penalty = other == index ? 0 : abs(other - index) == 1 ? p1 : p2;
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
    const int edge = abs(guide_at(views, x, y) - guide_at(views, x - dx, y - dy));
    const int p1 = matcher->p1 * 16 / (16 + edge);
    const int p2 = MAX(matcher->p2 * 8 / (8 + edge), p1);
    for (int i = 0; i < matcher->disparities; i++) {
      int total = cells_at(volume, volume->costs, x, y)[i];
      if (is_inside(views, x - dx, y - dy))
        total += rise_of(matcher, cells_at(volume, path, x - dx, y - dy), i, p1, p2);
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

static int byte_at(const Views *views, int view, int x, int y) {
  return in_bytes(level(views, view, x, y));
}

static int refine(const Views *views, int x, int y, int d, int guess) {
  gint64 errors[25];
  gint64 slopes[25];
  for (int i = 0; i < 25; i++) {
    const int u = x + i % 5 - 2;
    const int v = y + i / 5 - 2;
    errors[i] = byte_at(views, 0, u, v) - byte_at(views, 1, u - d, v);
    slopes[i] = byte_at(views, 0, u + 1, v) - byte_at(views, 0, u - 1, v) +
                byte_at(views, 1, u - d + 1, v) - byte_at(views, 1, u - d - 1, v);
  }
  gint64 variance = 0;
  gint64 covariance = 0;
  gint64 steepness = 0;
  for (int i = 0; i < 25; i++) {
    for (int j = 0; j < i; j++) {
      variance += (errors[i] - errors[j]) * (errors[i] - errors[j]);
      covariance += (errors[i] - errors[j]) * (slopes[i] - slopes[j]);
      steepness += (slopes[i] - slopes[j]) * (slopes[i] - slopes[j]);
    }
  }
  const gint64 doubt = 100 * (1 + variance - covariance * covariance / (steepness + 1));
  return (int)CLAMP((doubt * guess - 512 * covariance) / (doubt + steepness), -63, 63);
}

static int choose(const Volume *volume, int x, int y, int *margin) {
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
  const int *costs = cells_at(volume, volume->costs, x, y);
  int rival = -1;
  for (int i = 0; i < matcher->disparities; i++)
    rival = abs(i - best) > 1 && (rival < 0 || sums[i] < sums[rival]) ? i : rival;
  const int contrast = MAX(abs(guide_at(volume->views, x - 4, y) - guide_at(volume->views, x, y)),
                           abs(guide_at(volume->views, x + 4, y) - guide_at(volume->views, x, y)));
  *margin = rival < 0 ? 255
            : contrast == 0 && costs[best] == 0
                ? 0
                : MIN(MIN((sums[rival] - sums[best]) * 4 / matcher->paths, 255),
                      MAX(16 * costs[rival] - 8 * costs[best] - (contrast > 40 ? 48 : 0), 0));
  const int last = matcher->disparities - 1;
  const int guess = best == 0 || best == last
                        ? 0
                        : 63 * (sums[best - 1] - sums[best + 1]) /
                              (MAX(sums[best - 1], sums[best + 1]) - sums[best]);
  const int value = best * UNIT + refine(volume->views, x, y, matcher->min_disparity + best, guess);
  return CLAMP(value, 0, last * UNIT);
}

typedef struct {
  int x, value, margin;
  bool is_owned;
} End;

static int margin_at(const Picture *margins, int x, int y) {
  return x >= 0 && x < margins->width[0] ? *picture_at(margins, 0, x, y) : 0;
}

/* Of the plain run around a pixel, to its left or right. */
static End end_of(const Views *views, const Picture *map, const Picture *margins, int x, int y,
                  int way) {
  while (is_inside(views, x, y) && !is_edge(views, x, y))
    x += way;
  const int best = margin_at(margins, x + way, y) > margin_at(margins, x, y) ? x + way : x;
  if (margin_at(margins, best, y) <= 26)
    return (End){x, 0, 0, false};
  int outside = x + 4 * way;
  while (is_inside(views, outside, y) && margin_at(margins, outside, y) < 42)
    outside += way;
  const int value = *picture_at(map, 0, best, y);
  return (End){x, value, margin_at(margins, best, y),
               is_inside(views, outside, y) && *picture_at(map, 0, outside, y) < value - 2 * UNIT};
}

static void place_in_run(End left, End right, int x, int *value, int *margin) {
  const int length = MAX(right.x - left.x, 1);
  const bool has_both = left.margin > 0 && right.margin > 0;
  const bool owns_both = left.is_owned && right.is_owned;
  if (has_both ? (!owns_both && length >= 48) ||
                     abs(left.value - right.value) > 2 * UNIT + length * UNIT / 32
               : (!left.is_owned && !right.is_owned) || length < 48)
    return;
  const int on_line = has_both ? left.value + (right.value - left.value) * (x - left.x) / length
                               : MAX(left.value, right.value);
  const int of_run = has_both ? MIN(left.margin, right.margin) : 34;
  if (*value != INVALID && abs(*value - on_line) <= 2 * UNIT) {
    *margin = MAX(*margin, of_run);
  } else if (*margin < 100 && (has_both ? owns_both : *value < on_line)) {
    *value = on_line;
    *margin = of_run;
  }
}

static void place_runs(const Views *views, Picture *map, Picture *margins) {
  g_autoptr(Picture) old_map = picture_like(map);
  g_autoptr(Picture) old_margins = picture_like(map);
  FOR_EACH_PIXEL (map, 0, x, y) {
    *picture_at(old_map, 0, x, y) = *picture_at(map, 0, x, y);
    *picture_at(old_margins, 0, x, y) = *picture_at(margins, 0, x, y);
  }
  FOR_EACH_PIXEL (map, 0, x, y)
    if (!is_edge(views, x, y))
      place_in_run(end_of(views, old_map, old_margins, x, y, -1),
                   end_of(views, old_map, old_margins, x, y, 1), x, picture_at(map, 0, x, y),
                   picture_at(margins, 0, x, y));
}

/* Labels spread between joined neighbours until nothing changes. */
static void remove_speckles(Picture *map, int largest) {
  const int count = map->width[0] * map->height[0];
  const int *values = map->codes[0];
  g_autoptr(Picture) labels = picture_like(map);
  g_autofree int *sizes = g_new0(int, count);
  for (int n = 0; n < count; n++)
    labels->codes[0][n] = n;
  for (bool changed = true; changed;) {
    changed = false;
    FOR_EACH_PIXEL (map, 0, x, y) {
      for (int down = 0; down <= 1; down++) {
        const int u = MIN(x + 1 - down, map->width[0] - 1);
        const int v = MIN(y + down, map->height[0] - 1);
        const int own = *picture_at(map, 0, x, y);
        const int other = *picture_at(map, 0, u, v);
        int *a = picture_at(labels, 0, x, y);
        int *b = picture_at(labels, 0, u, v);
        if (MIN(own, other) != INVALID && abs(own - other) <= UNIT && *a != *b) {
          *a = *b = MIN(*a, *b);
          changed = true;
        }
      }
    }
  }
  for (int n = 0; n < count; n++)
    sizes[labels->codes[0][n]]++;
  for (int n = 0; n < count; n++)
    map->codes[0][n] = sizes[labels->codes[0][n]] <= largest ? INVALID : values[n];
}

static int compare_ints(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

/* The index of the farthest sure edge, or INVALID. */
static int farthest_of(const Views *views, const Picture *support, const Picture *map) {
  g_autofree int *indices = g_new(int, 96 * 96);
  int count = 0;
  for (int i = 0; i < 96 * 96; i++) {
    const int x = i % 96 * views->width / 96, y = i / 96 * views->height / 96;
    if (*picture_at(map, 0, x, y) != INVALID && *picture_at(support, 0, x, y) >= 42 &&
        is_edge(views, x, y))
      indices[count++] = *picture_at(map, 0, x, y) / UNIT;
  }
  qsort(indices, count, sizeof *indices, compare_ints);
  return count > 0 ? indices[count / 200] : INVALID;
}

static void remove_too_far(int first, int farthest, const Picture *support, Picture *map) {
  FOR_EACH_PIXEL (map, 0, x, y) {
    const int own = *picture_at(support, 0, x, y);
    if (own < 60 && x - first - (*picture_at(map, 0, x, y) + 1) / UNIT < 6)
      *picture_at(map, 0, x, y) = INVALID;
    if (farthest == INVALID ? own < 42
                            : own < 100 && *picture_at(map, 0, x, y) < (farthest - 1) * UNIT)
      *picture_at(map, 0, x, y) = INVALID;
  }
}

static int filled_value(const Views *views, int first, const Picture *map, int x, int y) {
  int nearest[4];
  int count = 0;
  for (int side = 0; side < 4; side++) {
    int u = x;
    int v = y;
    while (is_inside(views, u, v) && *picture_at(map, 0, u, v) == INVALID)
      *(side < 2 ? &u : &v) += side % 2 ? 1 : -1;
    if (!is_inside(views, u, v))
      continue;
    const int value = *picture_at(map, 0, u, v);
    if (u != x && !is_inside(views, x - first - (value + 1) / UNIT, y))
      return value;
    nearest[count++] = value;
  }
  qsort(nearest, count, sizeof *nearest, compare_ints);
  return count > 0 ? nearest[(count - 1) / 2] : INVALID;
}

static int inpainted_value(const Views *views, const Picture *map, int x, int y) {
  int similar[25];
  int count = 0;
  int valid = 0;
  for (int i = 0; i < 25; i++) {
    const int dx = 4 * (i % 5 - 2);
    const int dy = 4 * (i / 5 - 2);
    const int value = picture_near(map, 0, x, y, dx, dy);
    valid += value != INVALID;
    if (value != INVALID && abs(guide_at(views, x + dx, y + dy) - guide_at(views, x, y)) <= 5)
      similar[count++] = value;
  }
  qsort(similar, count, sizeof *similar, compare_ints);
  return valid >= 8 && count > 0 ? similar[(count - 1) / 2] : *picture_at(map, 0, x, y);
}

static void fill_holes(const Views *views, int first, const Picture *support, Picture *map) {
  g_autoptr(Picture) inpainted = picture_like(map);
  FOR_EACH_PIXEL (map, 0, x, y) {
    const int value = *picture_at(map, 0, x, y);
    *picture_at(inpainted, 0, x, y) = value == INVALID || *picture_at(support, 0, x, y) < 42
                                          ? inpainted_value(views, map, x, y)
                                          : value;
  }
  FOR_EACH_PIXEL (map, 0, x, y)
    *picture_at(map, 0, x, y) = filled_value(views, first, inpainted, x, y);
}

static Picture *support_of(const Picture *margins) {
  Picture *support = picture_like(margins);
  FOR_EACH_PIXEL (margins, 0, x, y) {
    int sum = 0;
    for (int i = 0; i < 81; i++)
      sum += picture_near(margins, 0, x, y, i % 9 - 4, i / 9 - 4);
    *picture_at(support, 0, x, y) = (int)lround(sum / 81.0);
  }
  return support;
}

static bool is_sky(const Views *views, const Picture *support, int x, int y) {
  int votes = 0;
  for (int dx = -2; dx <= 2; dx++) {
    const int u = CLAMP(x + dx, 0, views->width - 1);
    int rows = 0;
    int sum = 0;
    while (rows < views->height &&
           abs(guide_at(views, u, rows + 1) - guide_at(views, u, rows - 1)) <= 6)
      sum += *picture_at(support, 0, u, rows++);
    votes += y < rows && rows >= 9 && sum < 26 * rows;
  }
  return votes >= 3;
}

static int confidence_at(const Views *views, const Picture *map, const Picture *support, int x,
                         int y) {
  const int own = *picture_at(map, 0, x, y);
  int agreeing = 0, telling = 0;
  for (int i = 0; i < 25; i++) {
    const int dx = 2 * (i % 5 - 2), dy = 2 * (i / 5 - 2);
    const int other = picture_near(map, 0, x, y, dx, dy);
    const bool agrees = MIN(own, other) != INVALID && 2 * abs(own - other) <= 3 * UNIT;
    agreeing += agrees;
    telling += agrees || abs(guide_at(views, x + dx, y + dy) - guide_at(views, x, y)) <= 8;
  }
  const double trust =
      floor(25.0 * *picture_at(support, 0, x, y) * agreeing / MAX(telling, 12)) / 25;
  return (int)lround(65535 * trust * (255 - 42) / (trust * (255 - 2 * 42) + 42 * 255));
}

Picture *match_by_definition(const Views *given, const Matcher *matcher, Picture **confidence) {
  g_autoptr(Picture) wide = widened(given);
  const Views both = views_of(wide, false);
  const Views *views = &both;
  const size_t cells = (size_t)views->width * views->height * matcher->disparities;
  g_autofree int *costs = g_new0(int, cells);
  g_autofree int *sums = g_new0(int, cells);
  const Volume volume = {views, matcher, costs, sums};
  g_autoptr(Picture) map = picture_new("GRAY16_LE", views->width, views->height);
  for (int y = 0; y < views->height; y++)
    find_costs(&volume, y);
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      if (abs(dx) + abs(dy) == 1 || (dx * dy != 0 && matcher->paths == 8))
        add_path(&volume, dx, dy);
  g_autoptr(Picture) margins = picture_like(map);
  FOR_EACH_PIXEL (map, 0, x, y)
    *picture_at(map, 0, x, y) = choose(&volume, x, y, picture_at(margins, 0, x, y));
  place_runs(views, map, margins);
  g_autoptr(Picture) support = support_of(margins);
  const int farthest = farthest_of(views, support, map);
  remove_speckles(map, matcher->speckle_size);
  remove_too_far(matcher->min_disparity, farthest, support, map);
  if (matcher->fills_holes)
    fill_holes(views, matcher->min_disparity, support, map);

  g_autoptr(Picture) medians = picture_like(map);
  FOR_EACH_PIXEL (map, 0, x, y) {
    int window[25];
    for (int i = 0; i < 25; i++)
      window[i] = picture_near(map, 0, x, y, i % 5 - 2, i / 5 - 2);
    qsort(window, 25, sizeof *window, compare_ints);
    *picture_at(medians, 0, x, y) = window[12];
  }
  const int infinity = -matcher->min_disparity;
  const bool shows_sky = matcher->fills_holes && infinity >= 0 && infinity < matcher->disparities;
  Picture *out = picture_like(map);
  *confidence = picture_like(map);
  FOR_EACH_PIXEL (out, 0, x, y) {
    const bool sky =
        farthest != INVALID && farthest < MAX(infinity, 0) + 4 && is_sky(views, support, x, y);
    const int value = !sky ? *picture_at(medians, 0, x, y) : shows_sky ? infinity * UNIT : INVALID;
    *picture_at(out, 0, x, y) = value == INVALID ? 0 : MAX(value, 1);
    *picture_at(*confidence, 0, x, y) = sky ? 0 : confidence_at(views, medians, support, x, y);
  }
  return out;
}
