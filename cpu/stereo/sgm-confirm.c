/* The left-right check and the subpixel fit. A neighbourhood's sums take a row of it to a vector,
 * and the fit takes a pixel to a lane. */
#include "cpu/stereo/sgm.h"

enum { BATCH = 64, LANES = 8, SIDE = 5 };

typedef struct {
  int e[BATCH], g[BATCH], ee[BATCH], eg[BATCH], gg[BATCH];
} Sums;

typedef uint16_t Samples __attribute__((vector_size(LANES * sizeof(uint16_t))));

CF_FORMULA Samples load(const uint16_t *from, int shift) {
  Samples samples;
  memcpy(&samples, from, sizeof samples);
  return samples >> shift;
}

CF_FORMULA void add_up(const CfSgmViews *views, int x, int y, int disparity, Sums *sums, int at) {
  const int shift = views->pair.coding.depth - 8;
  const Samples counts = (Samples)((Samples){0, 1, 2, 3, 4, 5, 6, 7} < SIDE);
  union {
    Samples rows[SIDE + 1];
    int16_t all[(SIDE + 1) * LANES];
  } errors, slopes;
  errors.rows[SIDE] = slopes.rows[SIDE] = (Samples){0};
  CF_UNROLL
  for (int row = 0; row < SIDE; row++) {
    const uint16_t *left = cf_view_pixel(views, CF_LEFT, x - SIDE / 2, y + row - SIDE / 2);
    const uint16_t *right =
        cf_view_pixel(views, CF_RIGHT, x - disparity - SIDE / 2, y + row - SIDE / 2);
    errors.rows[row] = (load(left, shift) - load(right, shift)) & counts;
    slopes.rows[row] = (load(left + 1, shift) + load(right + 1, shift) - load(left - 1, shift) -
                        load(right - 1, shift)) &
                       counts;
  }
  int16_t e = 0, g = 0;
  int ee = 0, eg = 0, gg = 0;
  _Pragma("GCC unroll 1") for (int i = 0; i < (SIDE + 1) * LANES; i++) {
    e = (int16_t)(e + errors.all[i]);
    g = (int16_t)(g + slopes.all[i]);
    ee += errors.all[i] * errors.all[i];
    eg += errors.all[i] * slopes.all[i];
    gg += slopes.all[i] * slopes.all[i];
  }
  sums->e[at] = e, sums->g[at] = g, sums->ee[at] = ee, sums->eg[at] = eg, sums->gg[at] = gg;
}

CF_VECTORISED void cf_cpu_sgm_confirm(const CfSgmViews *given, const uint32_t *right_keys, int y,
                                      uint16_t *choices, uint8_t *margins) {
  const CfSgmViews views = *given;
  Sums sums = {0};
  for (int first = 0; first < views.pair.width; first += BATCH) {
    const int count = cf_min(BATCH, views.pair.width - first);
    for (int x = first; x < first + count; x++) {
      if (cf_sgm_is_confirmed(&views.pair, right_keys, x, choices[x]))
        add_up(&views, x, y, views.pair.min_disparity + cf_chosen_index(choices[x]), &sums,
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
