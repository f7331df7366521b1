#include "filters/denoise/grain.h"

#include <glib.h>

enum { PATCHES = 96, SIDE = 16, LAG = CF_GRAIN_LAG, TAPS = CF_GRAIN_TAPS, WIDE = 2 * LAG + 1 };

typedef struct {
  CfPlane components[3];
  bool is_rgb;
} Source;

static Source source_of(const CfFrame *frame) {
  Source source = {.is_rgb = frame->format->model == CF_RGB};
  for (int i = 0; i < (frame->format->model == CF_GRAY ? 1 : 3); i++)
    source.components[i] = cf_frame_component(frame, i);
  return source;
}

static float sample_at(const Source *source, int channel, int x, int y) {
  static const float from_rgb[3][4] = {{0.1826F, 0.6142F, 0.0620F, 16},
                                       {-0.1006F, -0.3386F, 0.4392F, 128},
                                       {0.4392F, -0.3989F, -0.0403F, 128}};
  const CfPlane *plane = &source->components[channel];
  if (!source->is_rgb)
    return cf_read_mirrored(plane, x, y) *
           (plane->type == CF_F32 ? 255 : 256.0F / (float)(1 << plane->depth));
  const int side = channel == 0 ? 1 : 2;
  float sum = 0.0F;
  for (int i = 0; i < 3 * side * side; i++)
    sum += from_rgb[channel][i % 3] * cf_read_mirrored(&source->components[i % 3],
                                                       x * side + i / 3 % side,
                                                       y * side + i / 3 / side);
  return from_rgb[channel][3] + sum / cf_code_unit(plane) / (float)(side * side);
}

static void add_products(CfGrainSums *sums, float removed[SIDE][SIDE]) {
  for (int dy = 0; dy <= LAG; dy++) {
    for (int dx = -2 * LAG; dx <= 2 * LAG; dx++) {
      float columns[SIDE] = {0}, sum = 0.0F;
      for (int y = 0; y + dy < SIDE; y++)
        for (int x = MAX(-dx, 0); x < MIN(SIDE - dx, SIDE); x++)
          columns[x] += removed[y][x] * removed[y + dy][x + dx];
      for (int x = 0; x < SIDE; x++)
        sum += columns[x];
      sums->products[dy][dx + 2 * LAG] += sum / (float)((SIDE - dy) * (SIDE - cf_abs(dx)));
    }
  }
}

void cf_grain_measure(CfGrainSums sums[CF_GRAIN_CHANNELS], const CfFrame *noisy,
                      const CfFrame *clean, int64_t number) {
  const double plastic = 1.3247179572; /* its powers spread points evenly (Roberts 2018) */
  const CfFormat *format = clean->format;
  const Source before = source_of(noisy), after = source_of(clean);
  for (int i = 0; i < PATCHES * (format->model == CF_GRAY ? 1 : CF_GRAIN_CHANNELS); i++) {
    const int channel = i / PATCHES;
    const CfShift shift = {channel > 0 && (after.is_rgb || format->chroma_shift_x),
                           channel > 0 && (after.is_rgb || format->chroma_shift_y)};
    const double index = (double)(number * PATCHES + i);
    const int left = (int)(fmod(index / plastic, 1) * MAX((clean->width >> shift.x) - SIDE + 1, 0));
    const int top = (int)(fmod(index / (plastic * plastic), 1) *
                          MAX((clean->planes[0].height >> shift.y) - SIDE + 1, 0));
    float removed[SIDE][SIDE];
    for (int n = 0; n < SIDE * SIDE; n++) {
      const int x = left + n % SIDE, y = top + n / SIDE;
      const float luma = cf_clampf(sample_at(&after, 0, x << shift.x, y << shift.y), 0, 255);
      const float change = removed[n / SIDE][n % SIDE] = cf_clampf(
          sample_at(&before, channel, x, y) - sample_at(&after, channel, x, y), -255, 255);
      const int band = (int)luma * CF_GRAIN_BANDS / 256;
      sums[channel].counts[band]++;
      sums[channel].lumas[band] += luma;
      sums[channel].squares[band] += change * change;
    }
    add_products(&sums[channel], removed);
  }
}

/* Between two taps. They count along the rows, and the sample itself comes last, as tap TAPS. */
static double correlation(const CfGrainSums *sums, int first, int second) {
  const int upper = MIN(first, second), lower = MAX(first, second);
  return sums->products[lower / WIDE - upper / WIDE][lower % WIDE - upper % WIDE + 2 * LAG] /
         (sums->products[0][2 * LAG] + DBL_MIN);
}

/* The equations of Yule and Walker, as if a share of white noise were added. */
static void solve_taps(const CfGrainSums *sums, double white, double taps[TAPS]) {
  double rows[TAPS][TAPS + 1];
  for (int i = 0; i < TAPS; i++)
    for (int j = 0; j <= TAPS; j++)
      rows[i][j] = i == j ? 1 + white : correlation(sums, i, j);
  for (int pivot = 0; pivot < TAPS; pivot++)
    for (int i = 0; i < TAPS; i++)
      for (int j = TAPS; j >= pivot && i != pivot; j--)
        rows[i][j] -= rows[pivot][j] * rows[i][pivot] / rows[pivot][pivot];
  for (int i = 0; i < TAPS; i++)
    taps[i] = rows[i][TAPS] / rows[i][i];
}

/* By which the filter multiplies the deviation of white noise. */
static double gain_of(const int taps[TAPS], int shift) {
  enum { REACH = 24 };
  double response[LAG + REACH][2 * (LAG + REACH)] = {{0}}, energy = 0;
  response[LAG][LAG + REACH] = 1;
  for (int y = LAG; y < LAG + REACH; y++) {
    for (int x = LAG; x < LAG + 2 * REACH; x++) {
      for (int i = 0; i < TAPS; i++)
        response[y][x] += response[y - LAG + i / WIDE][x - LAG + i % WIDE] * taps[i] / (1 << shift);
      energy += response[y][x] * response[y][x];
    }
  }
  return sqrt(energy);
}

/* Whitens the filter until it is stable and its taps fit. Returns its gain. */
static double fit_filter(const CfGrainSums *sums, int shift, int coefficients[TAPS]) {
  const double most_gain = 8; /* that grain_scale_shift can undo */
  for (int attempt = 0;; attempt++) {
    double taps[TAPS];
    solve_taps(sums, ldexp(1, attempt - 8), taps);
    bool fits = true;
    for (int i = 0; i < TAPS; i++) {
      fits &= fabs(ldexp(taps[i], shift)) < INT8_MAX;
      coefficients[i] = fits ? (int)lround(ldexp(taps[i], shift)) : 0;
    }
    const double gain = gain_of(coefficients, shift);
    if (fits && gain < most_gain)
      return gain;
  }
}

CfGrain cf_grain_fit(const CfGrainSums sums[CF_GRAIN_CHANNELS]) {
  const double white = 32;  /* the deviation of the player's noise, which it clips at 128 */
  const double fewest = 64; /* samples that give a band's deviation to a tenth */
  CfGrain grain = {.ar_coeff_shift = 7, .scaling_shift = 11};
  double gains[CF_GRAIN_CHANNELS], scalings[CF_GRAIN_CHANNELS][CF_GRAIN_BANDS], largest = 0;
  for (int c = 0; c < CF_GRAIN_CHANNELS; c++) {
    gains[c] = fit_filter(&sums[c], grain.ar_coeff_shift, grain.ar_coeffs[c]);
    grain.grain_scale_shift = MAX(grain.grain_scale_shift, (int)lround(log2(gains[c])));
  }
  for (int c = 0; c < CF_GRAIN_CHANNELS; c++) {
    for (int band = 0; band < CF_GRAIN_BANDS; band++) {
      const double count = sums[c].counts[band];
      if (count < fewest)
        continue;
      const int point = grain.num_points[c]++;
      const double deviation = sqrt(sums[c].squares[band] / count);
      grain.points[c][point][0] = (int)(sums[c].lumas[band] / count);
      scalings[c][point] = ldexp(deviation / (white * gains[c]), grain.grain_scale_shift);
      largest = MAX(largest, scalings[c][point]);
      grain.apply_grain |= deviation >= 0.5; /* less is rounded away */
    }
  }
  while (grain.scaling_shift > 8 && ldexp(largest, grain.scaling_shift) > UINT8_MAX)
    grain.scaling_shift--;
  for (int c = 0; c < CF_GRAIN_CHANNELS; c++)
    for (int i = 0; i < grain.num_points[c]; i++)
      grain.points[c][i][1] =
          (int)lround(MIN(ldexp(scalings[c][i], grain.scaling_shift), UINT8_MAX));
  return grain;
}
