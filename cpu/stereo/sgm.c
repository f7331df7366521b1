/* Semi-global matching. The paths that cross the rows go first, each over the whole picture. Then
 * each row, while it is in the cache, gets its own two paths and its choices. */
#include "cpu/stereo/sgm.h"

enum { PATHS_IN_VOLUME = UINT8_MAX / CF_MAX_P2 };

typedef struct {
  uint8_t p1, beyond_p1;
} Penalties;

/* In place of an edge: a path starts. It has no penalties, which makes every rise 0. */
enum { START = UINT8_MAX + 1 };

typedef struct {
  CfVolumes volumes;
  Penalties penalties[START + 1]; /* for each edge */
  CfPlane disparity, margins;
  int path;
} Job;

/* A path's state is the previous pixel's L, between margins that no path prefers, and its minimum.
 */
typedef struct {
  uint8_t minimum;
  uint8_t margin[CF_CHUNK - 1];
  uint8_t levels[];
} State;

static size_t state_bytes(const CfVolumes *volumes) {
  return sizeof(State) + volumes->cells + CF_CHUNK;
}

static State *state_at(const CfVolumes *volumes, void *states, int index) {
  return (State *)((uint8_t *)states + index * state_bytes(volumes));
}

/* Those that paths in a direction cross to reach pixels `begin` to below `end` of a row. */
CF_FORMULA void find_edges(const CfSgmViews *views, CfDirection direction, int y, int begin,
                           int end, uint16_t *restrict edges) {
  const int width = views->pair.width;
  const uint8_t *guide = views->guides[CF_LEFT] + y * width;
  const int back = direction.dy * width + direction.dx;
  const bool has_row_before = (unsigned)(y - direction.dy) < (unsigned)views->pair.height;
  for (int x = begin; x < end; x++)
    edges[x] = START;
  const int last = cf_min(end, width + cf_min(direction.dx, 0));
  for (int x = cf_max(begin, direction.dx); x < last && has_row_before; x++)
    edges[x] = (uint16_t)cf_abs(guide[x] - guide[x - back]);
}

CF_FORMULA uint8_t least(uint8_t a, uint8_t b) {
  return a < b ? a : b;
}

/* `kept` is a mask for what `rises` held before. */
CF_FORMULA void step(int cells, const Penalties *penalties, const State *restrict from,
                     State *restrict to, const uint8_t *restrict costs, uint8_t *restrict rises,
                     uint8_t kept) {
  const uint8_t *levels = (const uint8_t *)from + offsetof(State, levels);
  const uint8_t floor = from->minimum;
  const uint8_t p1 = penalties->p1;
  const uint8_t beyond_p1 = penalties->beyond_p1;
  uint8_t minimum = UINT8_MAX;
  CF_INDEPENDENT
  for (int i = 0; i < (cells & -CF_CHUNK); i++) {
    const uint8_t sideways =
        (uint8_t)(least((uint8_t)(least(levels[i - 1], levels[i + 1]) - floor), beyond_p1) + p1);
    const uint8_t rise = least((uint8_t)(levels[i] - floor), sideways);
    rises[i] = (uint8_t)((rises[i] & kept) + rise);
    to->levels[i] = (uint8_t)(costs[i] + rise);
    minimum = least(minimum, to->levels[i]);
  }
  to->minimum = minimum;
}

/* A diagonal that leaves one side starts afresh on the other, so every path has all rows. */
CF_FORMULA void cross_rows_of(const Job *job, const CfCpuPart *part, int cells) {
  CfVolumes volumes = job->volumes;
  volumes.cells = cells;
  const CfStereoPair *pair = &volumes.views.pair;
  const CfDirection direction = cf_path_direction(2 + job->path);
  uint8_t *rises = volumes.rises[job->path / PATHS_IN_VOLUME];
  const uint8_t kept = job->path % PATHS_IN_VOLUME ? UINT8_MAX : 0;
  const int paths = part->end - part->begin;
  uint16_t *edges = (uint16_t *)state_at(&volumes, part->scratch, 2 * paths);
  memset(part->scratch, UINT8_MAX, 2 * paths * state_bytes(&volumes));
  for (int i = 0; i < pair->height && cf_cpu_has(part, part->begin); i++) {
    const int y = direction.dy > 0 ? i : pair->height - 1 - i;
    int x = (part->begin + pair->width + i * direction.dx % pair->width) % pair->width;
    for (int path = 0; path < paths; x = 0) {
      const int end = cf_min(x + paths - path, pair->width);
      find_edges(&volumes.views, direction, y, x, end, edges);
      for (; x < end; x++, path++) {
        const size_t cell = cf_volume_cell(&volumes, x, y);
        step(volumes.cells, &job->penalties[edges[x]],
             state_at(&volumes, part->scratch, 2 * path + i % 2),
             state_at(&volumes, part->scratch, 2 * path + 1 - i % 2), volumes.costs + cell,
             rises + cell, kept);
      }
    }
  }
}

/* A load that straddles two recent stores stalls. So the paths along this many rows take turns,
 * and so do the pixels of as many stretches of a row. */
enum { TURNS = 4 };

/* A core's memory. */
typedef struct {
  uint16_t *right_keys; /* for each chunk: the best short key of each right pixel, mirrored */
  uint16_t *keys;       /* of each pixel of a row */
  uint32_t *best, *rivals, *right_best;
  uint8_t *rises[TURNS][2], *states;
  uint16_t *edges; /* of each of those rows: before each pixel, and after the last */
  int16_t *strips;
  int right_pitch;
} Rows;

static int right_key_pitch(const CfVolumes *volumes) {
  return cf_round_up(volumes->views.pair.width + 2 * volumes->cells, CF_CHUNK);
}

static size_t right_key_bytes(const CfVolumes *volumes) {
  return sizeof(uint16_t) * right_key_pitch(volumes) * (volumes->cells / CF_CHUNK);
}

static size_t bytes_of_rows(const CfVolumes *volumes) {
  return right_key_bytes(volumes) + sizeof(uint32_t) * right_key_pitch(volumes) +
         (2 * TURNS + sizeof(uint16_t)) * cf_volume_cell(volumes, 0, 1) +
         2 * 2 * TURNS * state_bytes(volumes) + 2 * sizeof(uint32_t) * volumes->views.pair.width +
         TURNS * sizeof(uint16_t) * (volumes->views.pair.width + 1) +
         cf_cpu_strip_bytes(&volumes->views.pair);
}

static Rows lay_out_rows(const CfVolumes *volumes, uint8_t *memory) {
  const size_t cells = cf_volume_cell(volumes, 0, 1);
  Rows rows = {(uint16_t *)memory, (uint16_t *)(memory + right_key_bytes(volumes)),
               .right_pitch = right_key_pitch(volumes)};
  memory = (uint8_t *)(rows.keys + cells);
  for (int i = 0; i < 2 * TURNS; i++, memory += cells)
    rows.rises[i / 2][i % 2] = memory;
  rows.states = memory;
  rows.best = (uint32_t *)state_at(volumes, memory, 2 * 2 * TURNS);
  rows.rivals = rows.best + volumes->views.pair.width;
  rows.right_best = rows.rivals + volumes->views.pair.width;
  rows.edges = (uint16_t *)(rows.right_best + rows.right_pitch);
  rows.strips = (int16_t *)rows.edges + TURNS * (volumes->views.pair.width + 1);
  memset(rows.states, UINT8_MAX, (uint8_t *)rows.best - rows.states);
  return rows;
}

CF_FORMULA void follow_rows(const Job *job, const CfVolumes *volumes, const Rows *rows, int top,
                            int count) {
  const int width = volumes->views.pair.width;
  for (int row = 0; row < count; row++) {
    uint16_t *edges = rows->edges + row * (width + 1);
    find_edges(&volumes->views, cf_path_direction(1), top + row, 0, width + 1, edges);
  }
  for (int i = 0; i < width; i++) {
    for (int row = 0; row < count; row++) {
      CF_UNROLL
      for (int path = 0; path < 2; path++) {
        const int x = path ? i : width - 1 - i;
        const int state = 2 * (2 * row + path);
        step(volumes->cells, &job->penalties[rows->edges[row * (width + 1) + x + !path]],
             state_at(volumes, rows->states, state + i % 2),
             state_at(volumes, rows->states, state + 1 - i % 2),
             volumes->costs + cf_volume_cell(volumes, x, top + row),
             rows->rises[row][path] + cf_volume_cell(volumes, x, 0), 0);
      }
    }
  }
}

/* Returns the least key. */
CF_FORMULA uint16_t sum_chunk(const CfVolumes *volumes, uint8_t *const along[2], size_t cell,
                              size_t in_row, uint16_t *restrict keys, uint16_t *restrict right) {
  const uint8_t *costs = volumes->costs + cell;
  const uint8_t *crossing[] = {volumes->rises[0] + cell,
                               volumes->rises[volumes->sgm.paths / 8] + cell};
  const uint8_t *leftwards = along[0] + in_row;
  const uint8_t *rightwards = along[1] + in_row;
  const uint16_t paths = (uint16_t)volumes->sgm.paths;
  uint16_t best = UINT16_MAX;
  CF_INDEPENDENT
  for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++) {
    const uint16_t sum =
        (uint16_t)(paths * costs[i] + crossing[0][i] + (paths == 8 ? crossing[1][i] : 0) +
                   (uint8_t)(leftwards[i] + rightwards[i]));
    keys[i] = (uint16_t)(sum * CF_CHUNK + i);
    right[i] = MIN(right[i], keys[i]);
    best = MIN(best, keys[i]);
  }
  return best;
}

CF_FORMULA void find_best(const CfVolumes *volumes, const Rows *rows, uint8_t *const along[2],
                          int y) {
  const int width = volumes->views.pair.width;
  const int stretch = cf_ceil_div(width, TURNS);
  memset(rows->right_keys, UINT8_MAX, right_key_bytes(volumes));
  for (int i = 0; i < stretch; i++) {
    for (int x = i; x < width; x += stretch) {
      const size_t in_row = cf_volume_cell(volumes, x, 0);
      uint32_t best = CF_NO_KEY;
      for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
        const uint16_t key = sum_chunk(volumes, along, cf_volume_cell(volumes, x, y) + chunk,
                                       in_row + chunk, rows->keys + in_row + chunk,
                                       rows->right_keys + chunk / CF_CHUNK * rows->right_pitch +
                                           width - 1 - x + chunk);
        best = MIN(best, cf_full_key(key, chunk));
      }
      rows->best[x] = best;
    }
  }
}

/* The least key that is not next to the best. */
CF_FORMULA uint32_t find_rival(const uint16_t *keys, int cells, uint32_t best) {
  uint32_t rival = CF_NO_KEY;
  for (int chunk = 0; chunk < cells; chunk += CF_CHUNK) {
    const uint16_t from_best = (uint16_t)(chunk + 1 - cf_key_index(best));
    uint16_t key = UINT16_MAX;
    for (uint16_t i = 0; i < (uint16_t)CF_CHUNK; i++) {
      const uint16_t masked = keys[chunk + i] | ((uint16_t)(from_best + i) <= 2 ? UINT16_MAX : 0);
      key = MIN(key, masked);
    }
    rival = MIN(rival, cf_full_key(key, chunk));
  }
  return rival;
}

CF_FORMULA void choose(const Job *job, const CfVolumes *volumes, const Rows *rows, int y) {
  const CfStereoPair *pair = &volumes->views.pair;
  for (int x = 0; x < pair->width; x++)
    rows->rivals[x] =
        find_rival(rows->keys + cf_volume_cell(volumes, x, 0), volumes->cells, rows->best[x]);
  uint16_t *choices = cf_u16_row(&job->disparity, y);
  uint8_t *margins = cf_row(&job->margins, y);
  for (int x = 0; x < pair->width; x++) {
    const uint32_t best = rows->best[x];
    const uint32_t rival = cf_real_key(rows->rivals[x], pair->disparities);
    const uint16_t *key = rows->keys + cf_volume_cell(volumes, x, 0) + cf_key_index(best);
    choices[x] = cf_sgm_choose(&volumes->sgm, pair->disparities, best, rival, key[-1] / CF_CHUNK,
                               key[1] / CF_CHUNK);
    const uint8_t *costs = volumes->costs + cf_volume_cell(volumes, x, y);
    margins[x] = rival == CF_NO_KEY
                     ? UINT8_MAX
                     : cf_sgm_margin(&volumes->views, &volumes->sgm, x, y,
                                     cf_key_sum(rival) - cf_key_sum(best),
                                     costs[cf_key_index(best)], costs[cf_key_index(rival)]);
  }
}

/* Leaves the best key of right pixel x at [x] of what it returns. */
CF_FORMULA const uint32_t *choose_right(const CfVolumes *volumes, const Rows *rows) {
  const int count = volumes->views.pair.width + volumes->cells;
  uint32_t *restrict best = memset(rows->right_best, UINT8_MAX, count * sizeof *best);
  for (int chunk = 0; chunk < volumes->cells; chunk += CF_CHUNK) {
    const uint16_t *last = rows->right_keys + chunk / CF_CHUNK * rows->right_pitch + count - 1;
    for (int i = 0; i < count; i++) {
      const uint32_t key = cf_full_key(last[-i], chunk);
      best[i] = MIN(best[i], key);
    }
  }
  return best + volumes->cells;
}

CF_FORMULA void finish_rows_of(const Job *job, const CfCpuPart *part, int cells) {
  CfVolumes volumes = job->volumes;
  volumes.cells = cells;
  const Rows rows = lay_out_rows(&volumes, part->scratch);
  cf_cpu_start_strips(&job->volumes.views, rows.strips, part->begin);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const int turn = (y - part->begin) % TURNS;
    if (turn == 0)
      follow_rows(job, &volumes, &rows, y, cf_min(TURNS, part->end - y));
    find_best(&volumes, &rows, rows.rises[turn], y);
    choose(job, &volumes, &rows, y);
    cf_cpu_sgm_confirm(&job->volumes.views, rows.strips, choose_right(&volumes, &rows), y,
                       cf_u16_row(&job->disparity, y), cf_row(&job->margins, y));
    cf_cpu_place_runs(&job->volumes.views, y, cf_u16_row(&job->disparity, y),
                      cf_row(&job->margins, y), rows.rivals);
  }
}

/* A loop over few chunks costs more than its body, unless the compiler knows their count. */
#define WITH_KNOWN_CELLS(function, job, part)                                                      \
  ((job)->volumes.cells == CF_CHUNK       ? function(job, part, CF_CHUNK)                          \
   : (job)->volumes.cells == 2 * CF_CHUNK ? function(job, part, 2 * CF_CHUNK)                      \
   : (job)->volumes.cells == 4 * CF_CHUNK ? function(job, part, 4 * CF_CHUNK)                      \
                                          : function(job, part, (job)->volumes.cells))

CF_VECTORISED static void cross_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  WITH_KNOWN_CELLS(cross_rows_of, job, part);
}

CF_VECTORISED static void finish_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  WITH_KNOWN_CELLS(finish_rows_of, job, part);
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
  for (int edge = 0; edge <= UINT8_MAX; edge++) {
    const CfPenalties penalties = cf_sgm_penalties(sgm, edge);
    job.penalties[edge] =
        (Penalties){(uint8_t)penalties.p1, (uint8_t)(penalties.p2 - penalties.p1)};
  }

  cf_cpu_sgm_costs(device, volumes);
  for (job.path = 0; job.path < crossing; job.path++)
    cf_cpu_run(device, pair->width, pair->width * (2 * state_bytes(volumes) + sizeof(uint16_t)),
               cross_rows, &job);
  cf_cpu_run(device, pair->height, bytes_of_rows(volumes), finish_rows, &job);
}
