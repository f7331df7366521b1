/* The left-right check and the subpixel fit. A neighbourhood's sums take a sample to a lane, and
 * the fit a pixel. */
#include "cpu/stereo/sgm.h"

enum { BATCH = 64, SIDE = 5, LANES = 32 };

typedef struct {
  int e[BATCH], g[BATCH], ee[BATCH], eg[BATCH], gg[BATCH];
} Sums;

/* A strip holds SIDE rows of a view, column after column, so that a neighbourhood is one run of
 * samples. Row y has place y % SIDE in each column, which makes a step down cost one row. */
static int strip_length(const CfStereoPair *pair) {
  return (pair->width + 2 * CF_VIEW_MARGIN) * SIDE + LANES;
}

size_t cf_cpu_strip_bytes(const CfStereoPair *pair) {
  return 2 * sizeof(int16_t) * strip_length(pair);
}

CF_FORMULA int16_t *strip_at(const CfStereoPair *pair, int16_t *strips, int view, int x) {
  return strips + view * strip_length(pair) + (x + CF_VIEW_MARGIN) * SIDE;
}

CF_FORMULA void add_row(const CfSgmViews *views, int16_t *strips, int y) {
  const int count = views->pair.width + 2 * CF_VIEW_MARGIN;
  for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
    const uint16_t *row = cf_view_pixel(views, view, -CF_VIEW_MARGIN, y);
    int16_t *column = strip_at(&views->pair, strips, view, -CF_VIEW_MARGIN) + (y + SIDE) % SIDE;
    for (int x = 0; x < count; x++, column += SIDE)
      *column = (int16_t)(row[x] >> CF_CODE_BITS);
  }
}

void cf_cpu_start_strips(const CfSgmViews *views, int16_t *strips, int y) {
  memset(strips, 0, cf_cpu_strip_bytes(&views->pair));
  for (int row = y - SIDE / 2; row < y + SIDE / 2; row++)
    add_row(views, strips, row);
}

CF_FORMULA void add_up(const int16_t *left, const int16_t *right, Sums *sums, int at) {
  int16_t e = 0, g = 0;
  int ee = 0, eg = 0, gg = 0;
  _Pragma("GCC unroll 2") for (int16_t i = 0; i < (int16_t)LANES; i++) {
    const int16_t counts = i < SIDE * SIDE ? -1 : 0;
    const int16_t error = (int16_t)((left[i] - right[i]) & counts);
    const int16_t slope =
        (int16_t)((left[i + SIDE] + right[i + SIDE] - left[i - SIDE] - right[i - SIDE]) & counts);
    e = (int16_t)(e + error);
    g = (int16_t)(g + slope);
    ee += error * error;
    eg += error * slope;
    gg += slope * slope;
  }
  sums->e[at] = e, sums->g[at] = g, sums->ee[at] = ee, sums->eg[at] = eg, sums->gg[at] = gg;
}

CF_VECTORISED_512 void cf_cpu_sgm_confirm(const CfSgmViews *given, int16_t *strips,
                                          const uint32_t *right_keys, int y, uint16_t *choices,
                                          uint8_t *margins) {
  const CfSgmViews views = *given;
  const int16_t *left = strip_at(&views.pair, strips, CF_LEFT, -SIDE / 2);
  const int16_t *right = strip_at(&views.pair, strips, CF_RIGHT, -SIDE / 2);
  add_row(&views, strips, y + SIDE / 2);
  Sums sums = {0};
  for (int first = 0; first < views.pair.width; first += BATCH) {
    const int count = cf_min(BATCH, views.pair.width - first);
    for (int x = first; x < first + count; x++) {
      if (cf_sgm_is_confirmed(&views.pair, right_keys, x, choices[x]))
        add_up(left + x * SIDE,
               right + (x - views.pair.min_disparity - cf_chosen_index(choices[x])) * SIDE, &sums,
               x - first);
      else
        choices[x] = margins[x] = 0;
    }
    for (int i = 0; i < count; i++) {
      const uint16_t refined =
          cf_sgm_refine(&views.pair, choices[first + i],
                        (CfFitSums){sums.e[i], sums.g[i], sums.ee[i], sums.eg[i], sums.gg[i]});
      choices[first + i] = refined & (choices[first + i] != 0 ? UINT16_MAX : 0);
    }
  }
}
