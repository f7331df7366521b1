/* Semi-global matching. The paths that cross the rows go first, each over the whole picture. Then
 * each row, while it is in the cache, gets its own two paths and its choices. */
#include "cpu/stereo/sgm.h"

enum { PATHS_IN_VOLUME = UINT8_MAX / CF_MAX_P2 };

typedef struct {
  CfVolumes volumes;
  CfPenalties penalties[UINT8_MAX + 1]; /* for each edge */
  CfPlane disparity, margins;
  int path;
} Job;

/* A path's state is the previous pixel's L less its minimum, up to CF_MAX_P2, which is also what
 * lies on each side of it. */
static size_t state_bytes(const CfVolumes *volumes) {
  return (size_t)volumes->cells + CF_CHUNK;
}

static uint8_t *begin_states(const CfVolumes *volumes, uint8_t *memory, int count) {
  memset(memory, CF_MAX_P2, count * state_bytes(volumes) + CF_CHUNK);
  return memory + CF_CHUNK;
}

/* A path that starts has no penalties, which makes every rise 0. */
CF_FORMULA CfPenalties penalties_onto(const Job *job, int x, int y, CfDirection direction) {
  const CfSgmViews *views = &job->volumes.views;
  if ((unsigned)(x - direction.dx) >= (unsigned)views->pair.width ||
      (unsigned)(y - direction.dy) >= (unsigned)views->pair.height)
    return (CfPenalties){0, 0};
  const uint8_t *guide = views->guides[CF_LEFT] + y * views->pair.width + x;
  return job->penalties[cf_abs(*guide - guide[-direction.dy * views->pair.width - direction.dx])];
}

CF_FORMULA uint8_t least(uint8_t a, uint8_t b) {
  return a < b ? a : b;
}

/* `kept` is a mask for what `rises` held before. */
CF_FORMULA void step(int cells, CfPenalties penalties, uint8_t *restrict state,
                     const uint8_t *restrict costs, uint8_t *restrict rises, uint8_t kept) {
  uint8_t next[CF_MAX_DISPARITIES];
  uint8_t minima[CF_CHUNK];
  memset(minima, UINT8_MAX, sizeof minima);
  for (ptrdiff_t chunk = 0; chunk < cells; chunk += CF_CHUNK) {
    for (ptrdiff_t lane = 0, i = chunk; lane < CF_CHUNK; lane++, i++) {
      const uint8_t sideways = (uint8_t)(least(state[i - 1], state[i + 1]) + penalties.p1);
      const uint8_t rise = least(least(state[i], sideways), (uint8_t)penalties.p2);
      rises[i] = (uint8_t)((rises[i] & kept) + rise);
      next[i] = (uint8_t)(costs[i] + rise);
      minima[lane] = least(minima[lane], next[i]);
    }
  }
  uint8_t minimum = UINT8_MAX;
  for (int lane = 0; lane < CF_CHUNK; lane++)
    minimum = least(minimum, minima[lane]);
  for (ptrdiff_t chunk = 0; chunk < cells; chunk += CF_CHUNK)
    for (ptrdiff_t lane = 0, i = chunk; lane < CF_CHUNK; lane++, i++)
      state[i] = least((uint8_t)(next[i] - minimum), CF_MAX_P2);
}

/* A diagonal that leaves one side starts afresh on the other, so every path has all rows. */
CF_VECTORISED static void cross_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfVolumes volumes = job->volumes;
  const CfStereoPair *pair = &volumes.views.pair;
  const CfDirection direction = cf_path_direction(2 + job->path);
  uint8_t *rises = volumes.rises[job->path / PATHS_IN_VOLUME];
  const uint8_t kept = job->path % PATHS_IN_VOLUME ? UINT8_MAX : 0;
  uint8_t *states = begin_states(&volumes, part->scratch, part->end - part->begin);
  for (int i = 0; i < pair->height && cf_cpu_has(part, part->begin); i++) {
    const int y = direction.dy > 0 ? i : pair->height - 1 - i;
    int x = (part->begin + pair->width + i * direction.dx % pair->width) % pair->width;
    for (int path = 0; path < part->end - part->begin; path++) {
      const size_t cell = cf_volume_cell(&volumes, x, y);
      step(volumes.cells, penalties_onto(job, x, y, direction),
           states + path * state_bytes(&volumes), volumes.costs + cell, rises + cell, kept);
      x = x + 1 < pair->width ? x + 1 : 0;
    }
  }
}

/* A core's memory for one row. */
typedef struct {
  uint16_t *right_keys; /* for each chunk: the best short key of each right pixel, mirrored */
  uint8_t *rises[2], *states;
  int right_pitch;
} Row;

static size_t lay_out_row(const CfVolumes *volumes, uint8_t *memory, Row *row) {
  const size_t cells = cf_volume_cell(volumes, 0, 1);
  const int pitch = volumes->views.pair.width + 2 * volumes->cells;
  const size_t keys = sizeof(uint16_t) * pitch * (volumes->cells / CF_CHUNK);
  if (row)
    *row = (Row){(uint16_t *)memory,
                 {memory + keys, memory + keys + cells},
                 memory + keys + 2 * cells,
                 pitch};
  return keys + 2 * cells + 2 * state_bytes(volumes) + CF_CHUNK;
}

CF_FORMULA uint32_t least_key(const uint16_t *keys, int cells) {
  uint32_t best = CF_NO_KEY;
  for (int chunk = 0; chunk < cells; chunk += CF_CHUNK) {
    uint16_t key = UINT16_MAX;
    for (int i = 0; i < CF_CHUNK; i++)
      key = MIN(key, keys[chunk + i]);
    best = MIN(best, cf_full_key(key, chunk));
  }
  return best;
}

CF_FORMULA void sum_chunk(const CfVolumes *volumes, const Row *row, size_t cell, size_t in_row,
                          uint16_t *restrict keys, uint16_t *restrict right) {
  const uint8_t *costs = volumes->costs + cell;
  const uint8_t *crossing[] = {volumes->rises[0] + cell,
                               volumes->rises[volumes->sgm.paths / 8] + cell};
  const uint8_t *along[] = {row->rises[0] + in_row, row->rises[1] + in_row};
  const uint16_t paths = (uint16_t)volumes->sgm.paths;
  const uint8_t second = paths == 8 ? UINT8_MAX : 0;
  for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++) {
    const uint16_t sum = (uint16_t)(paths * costs[i] + crossing[0][i] + (crossing[1][i] & second) +
                                    (uint8_t)(along[0][i] + along[1][i]));
    keys[i] = (uint16_t)(sum * CF_CHUNK + i);
    right[i] = MIN(right[i], keys[i]);
  }
}

CF_FORMULA void choose(const Job *job, const CfVolumes *volumes, const Row *row, int x, int y) {
  const CfStereoPair *pair = &volumes->views.pair;
  const size_t cell = cf_volume_cell(volumes, x, y);
  uint16_t padded[CF_CHUNK + CF_MAX_DISPARITIES + 1];
  uint16_t *keys = padded + CF_CHUNK;
  keys[-1] = keys[volumes->cells] = 0;
  for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK)
    sum_chunk(volumes, row, cell + chunk, cf_volume_cell(volumes, x, 0) + chunk, keys + chunk,
              row->right_keys + chunk / CF_CHUNK * row->right_pitch + pair->width - 1 - x + chunk);
  const uint32_t best = least_key(keys, volumes->cells);
  const int before = keys[cf_key_index(best) - 1] / CF_CHUNK;
  const int after = keys[cf_key_index(best) + 1] / CF_CHUNK;
  for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
    const uint16_t from_best = (uint16_t)(chunk + 1 - cf_key_index(best));
    for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++)
      keys[chunk + i] |= (uint16_t)(from_best + i) <= 2 ? UINT16_MAX : 0;
  }
  const uint32_t rival = cf_real_key(least_key(keys, volumes->cells), pair->disparities);
  cf_u16_row(&job->disparity, y)[x] =
      cf_sgm_choose(&volumes->sgm, pair->disparities, best, rival, before, after);
  cf_row(&job->margins, y)[x] = cf_sgm_margin(&volumes->sgm, best, rival, volumes->costs + cell);
}

/* Leaves the index that right pixel x prefers at [x] of what it returns. */
CF_FORMULA const uint16_t *choose_right(const CfVolumes *volumes, const Row *row) {
  const int last = volumes->views.pair.width - 1;
  uint16_t *choices = row->right_keys + volumes->cells;
  const int count = last + 1 + volumes->cells;
  for (int i = 0; i < count; i++) {
    uint32_t best = CF_NO_KEY;
    for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK)
      best =
          MIN(best, cf_full_key(row->right_keys[chunk / CF_CHUNK * row->right_pitch + i], chunk));
    row->right_keys[i] = (uint16_t)cf_key_index(best);
  }
  for (int i = 0; i < count / 2; i++) {
    const uint16_t first = row->right_keys[i];
    row->right_keys[i] = row->right_keys[count - 1 - i];
    row->right_keys[count - 1 - i] = first;
  }
  return choices;
}

CF_VECTORISED static void finish_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfVolumes volumes = job->volumes;
  const int width = volumes.views.pair.width;
  Row row;
  lay_out_row(&volumes, part->scratch, &row);
  uint8_t *states = begin_states(&volumes, row.states, 2);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    /* Both ways at once, so that each hides the other's latency. */
    for (int i = 0; i < width; i++) {
      CF_UNROLL
      for (int path = 0; path < 2; path++) {
        const int x = path ? i : width - 1 - i;
        step(volumes.cells, penalties_onto(job, x, y, cf_path_direction(path)),
             states + path * state_bytes(&volumes), volumes.costs + cf_volume_cell(&volumes, x, y),
             row.rises[path] + cf_volume_cell(&volumes, x, 0), 0);
      }
    }
    memset(row.right_keys, UINT8_MAX, row.rises[0] - (uint8_t *)row.right_keys);
    for (int x = 0; x < width; x++)
      choose(job, &volumes, &row, x, y);
    const uint16_t *right_choices = choose_right(&volumes, &row);
    for (int x = 0; x < width; x++)
      cf_sgm_confirm(&volumes.views, right_choices, x, y, &cf_u16_row(&job->disparity, y)[x],
                     &cf_row(&job->margins, y)[x]);
  }
}

void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity, const CfPlane *margins) {
  const CfStereoPair *pair = &views->pair;
  Job job = {{*views, *sgm, cf_round_up(pair->disparities, CF_CHUNK), NULL, {NULL}},
             .disparity = *disparity,
             .margins = *margins};
  CfVolumes *volumes = &job.volumes;
  const size_t size = cf_volume_cell(volumes, 0, pair->height);
  const int crossing = sgm->paths - 2;
  const int rise_volumes = cf_ceil_div(crossing, PATHS_IN_VOLUME);
  volumes->costs = cf_device_scratch(device, size * (1 + rise_volumes));
  if (!volumes->costs)
    return;
  for (int i = 0; i < rise_volumes; i++)
    volumes->rises[i] = volumes->costs + (1 + i) * size;
  for (int edge = 0; edge <= UINT8_MAX; edge++)
    job.penalties[edge] = cf_sgm_penalties(sgm, edge);

  cf_cpu_sgm_costs(device, volumes);
  for (job.path = 0; job.path < crossing; job.path++)
    cf_cpu_run(device, pair->width, pair->width * state_bytes(volumes) + CF_CHUNK, cross_rows,
               &job);
  cf_cpu_run(device, pair->height, lay_out_row(volumes, NULL, NULL), finish_rows, &job);
}
