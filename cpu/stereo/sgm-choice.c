/* A row's choices, from the sums of its paths. Keys are short within a chunk; see
 * filters/stereo/sgm.h. */
#include "cpu/stereo/sgm.h"

/* A core's memory. */
typedef struct {
  uint16_t *right_keys; /* for each chunk: the best short key of each right pixel, mirrored */
  uint16_t *keys;       /* of each pixel */
  uint32_t *best, *rivals, *right_best;
  uint16_t *least; /* for each chunk: a short key of each pixel */
  int16_t *strips;
  uint8_t *guide; /* with its margins */
} Row;

CF_FORMULA int right_key_pitch(const CfVolumes *volumes) {
  return cf_round_up(volumes->views.pair.width + 2 * volumes->cells, CF_CHUNK);
}

CF_FORMULA size_t right_key_bytes(const CfVolumes *volumes) {
  return sizeof(uint16_t) * right_key_pitch(volumes) * (volumes->cells / CF_CHUNK);
}

size_t cf_cpu_choice_bytes(const CfVolumes *volumes) {
  const size_t width = volumes->views.pair.width, cells = cf_volume_cell(volumes, 0, 1);
  return right_key_bytes(volumes) + sizeof(uint16_t) * (cells + cells / CF_CHUNK) +
         sizeof(uint32_t) * (2 * width + right_key_pitch(volumes)) +
         cf_cpu_strip_bytes(&volumes->views.pair) + width + 2 * CF_CONTRAST_REACH;
}

static Row lay_out(const CfVolumes *volumes, uint8_t *memory) {
  const size_t width = volumes->views.pair.width, cells = cf_volume_cell(volumes, 0, 1);
  Row row = {(uint16_t *)memory, .keys = (uint16_t *)(memory + right_key_bytes(volumes))};
  row.best = (uint32_t *)(row.keys + cells);
  row.rivals = row.best + width;
  row.right_best = row.rivals + width;
  row.least = (uint16_t *)(row.right_best + right_key_pitch(volumes));
  row.strips = (int16_t *)(row.least + cells / CF_CHUNK);
  row.guide = (uint8_t *)row.strips + cf_cpu_strip_bytes(&volumes->views.pair) + CF_CONTRAST_REACH;
  return row;
}

void cf_cpu_start_choices(const CfVolumes *volumes, void *memory, int y) {
  cf_cpu_start_strips(&volumes->views, lay_out(volumes, memory).strips, y);
}

/* Returns the least key. */
CF_FORMULA uint16_t sum_chunk(const CfVolumes *volumes, const uint8_t *along, size_t cell,
                              uint16_t *restrict keys, uint16_t *restrict right) {
  const uint8_t *costs = volumes->costs + cell;
  const uint8_t *crossing[] = {volumes->rises[0] + cell,
                               volumes->rises[volumes->sgm.paths / 8] + cell};
  const uint16_t paths = (uint16_t)volumes->sgm.paths;
  uint16_t best = UINT16_MAX;
  CF_INDEPENDENT
  for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++) {
    const uint16_t sum = (uint16_t)(paths * costs[i] + crossing[0][i] +
                                    (paths == 8 ? crossing[1][i] : 0) + along[i]);
    keys[i] = (uint16_t)(sum * CF_CHUNK + i);
    right[i] = MIN(right[i], keys[i]);
    best = MIN(best, keys[i]);
  }
  return best;
}

/* From the least short key of each chunk, to the least key of each pixel of a row. */
CF_FORMULA void join_chunks(const CfVolumes *volumes, const uint16_t *least,
                            uint32_t *restrict keys) {
  const int width = volumes->views.pair.width;
  memset(keys, UINT8_MAX, width * sizeof *keys);
  for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK, least += width)
    for (int x = 0; x < width; x++)
      keys[x] = MIN(keys[x], cf_full_key(least[x], chunk));
}

CF_FORMULA void find_best(const CfVolumes *volumes, const Row *row, const uint8_t *along, int y) {
  const int width = volumes->views.pair.width;
  const int stretch = cf_ceil_div(width, CF_TURNS);
  memset(row->right_keys, UINT8_MAX, right_key_bytes(volumes));
  for (int i = 0; i < stretch; i++) {
    for (int x = i; x < width; x += stretch) {
      const size_t in_row = cf_volume_cell(volumes, x, 0);
      for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
        row->least[chunk / CF_CHUNK * width + x] = sum_chunk(
            volumes, along + in_row + chunk, cf_volume_cell(volumes, x, y) + chunk,
            row->keys + in_row + chunk,
            row->right_keys + chunk / CF_CHUNK * right_key_pitch(volumes) + width - 1 - x + chunk);
      }
    }
  }
  join_chunks(volumes, row->least, row->best);
}

/* The least keys that are not next to the best. */
CF_FORMULA void find_rivals(const CfVolumes *volumes, const Row *row) {
  const int width = volumes->views.pair.width;
  for (int x = 0; x < width; x++) {
    const uint16_t *keys = row->keys + cf_volume_cell(volumes, x, 0);
    const uint16_t first_struck = (uint16_t)(cf_key_index(row->best[x]) - 1);
    for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
      uint16_t key = UINT16_MAX;
      for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++) {
        const bool is_struck = (uint16_t)(chunk + i - first_struck) <= 2;
        const uint16_t masked = keys[chunk + i] | (is_struck ? UINT16_MAX : 0);
        key = MIN(key, masked);
      }
      row->least[chunk / CF_CHUNK * width + x] = key;
    }
  }
  join_chunks(volumes, row->least, row->rivals);
}

/* What choosing looks up for each pixel of a batch. With it at hand, the rest vectorises. */
enum { BATCH = 64 };

typedef struct {
  uint16_t key_before[BATCH], key_after[BATCH];
  uint8_t own_cost[BATCH], rival_cost[BATCH];
} Surroundings;

CF_FORMULA void look_around(const CfVolumes *volumes, const Row *row, int first, int count, int y,
                            Surroundings *around) {
  for (int i = 0, x = first; i < count; i++, x++) {
    const uint16_t *keys = row->keys + cf_volume_cell(volumes, x, 0);
    const uint8_t *costs = volumes->costs + cf_volume_cell(volumes, x, y);
    const int best = cf_key_index(row->best[x]);
    around->key_before[i] = keys[best - 1];
    around->key_after[i] = keys[best + 1];
    around->own_cost[i] = costs[best];
    around->rival_cost[i] = costs[cf_key_index(row->rivals[x])];
  }
}

CF_FORMULA void choose(const CfVolumes *volumes, const Row *row, int y) {
  const CfSgm sgm = volumes->sgm;
  const int width = volumes->views.pair.width, disparities = volumes->views.pair.disparities;
  uint16_t *choices = cf_u16_row(&volumes->disparity, y);
  uint8_t *margins = cf_row(&volumes->margins, y);
  uint8_t *guide = memcpy(row->guide, volumes->views.guides[CF_LEFT] + y * width, width);
  cf_cpu_continue_row(guide, width, 1, CF_CONTRAST_REACH);
  for (int first = 0; first < width; first += BATCH) {
    const int count = cf_min(BATCH, width - first);
    Surroundings around;
    look_around(volumes, row, first, count, y, &around);
    CF_INDEPENDENT
    for (int i = 0; i < count; i++) {
      const int x = first + i;
      const uint32_t best = row->best[x], rival = cf_real_key(row->rivals[x], disparities);
      const int contrast =
          cf_sgm_contrast(guide[x - CF_CONTRAST_REACH], guide[x], guide[x + CF_CONTRAST_REACH]);
      margins[x] = cf_sgm_margin(&sgm, contrast, cf_key_sum(rival) - cf_key_sum(best),
                                 around.own_cost[i], around.rival_cost[i]) |
                   (rival == CF_NO_KEY ? UINT8_MAX : 0);
      choices[x] = cf_sgm_choose(&sgm, disparities, best, rival, around.key_before[i] / CF_CHUNK,
                                 around.key_after[i] / CF_CHUNK);
    }
  }
}

/* Leaves the best key of right pixel x at [x] of what it returns. */
CF_FORMULA const uint32_t *choose_right(const CfVolumes *volumes, const Row *row) {
  const int count = volumes->views.pair.width + volumes->cells;
  uint32_t *restrict best = memset(row->right_best, UINT8_MAX, count * sizeof *best);
  for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
    const uint16_t *last =
        row->right_keys + chunk / CF_CHUNK * right_key_pitch(volumes) + count - 1;
    for (int i = 0; i < count; i++) {
      const uint32_t key = cf_full_key(last[-i], chunk);
      best[i] = MIN(best[i], key);
    }
  }
  return best + volumes->cells;
}

CF_FORMULA void choose_row_of(int cells, const CfVolumes *given, void *memory, const uint8_t *along,
                              int y) {
  CfVolumes volumes = *given;
  volumes.cells = cells;
  const Row row = lay_out(given, memory);
  uint16_t *choices = cf_u16_row(&volumes.disparity, y);
  uint8_t *margins = cf_row(&volumes.margins, y);
  find_best(&volumes, &row, along, y);
  find_rivals(&volumes, &row);
  choose(&volumes, &row, y);
  cf_cpu_sgm_confirm(&given->views, row.strips, choose_right(&volumes, &row), y, choices, margins);
  cf_cpu_place_runs(&given->views, y, choices, margins, row.keys);
}

CF_VECTORISED_512 void cf_cpu_choose_row(const CfVolumes *volumes, void *memory,
                                         const uint8_t *along, int y) {
  CF_WITH_KNOWN_CELLS(choose_row_of, volumes->cells, volumes, memory, along, y);
}
