/* Semi-global matching. The paths that cross the rows go first, a strip of columns at a time.
 * Then each row, while it is in the cache, gets its own two paths and its choices. */
#include "cpu/stereo/sgm.h"

enum {
  PATHS_IN_VOLUME = UINT8_MAX / CF_MAX_P2,
  STRIP_BYTES = 2048, /* of a row of a volume: with 1,000 rows, two volumes' strips take 4 MB */
  ROWS_AHEAD = 2,     /* that a strip prefetches */
};
G_STATIC_ASSERT((int)STRIP_BYTES >= (int)CF_MAX_DISPARITIES);

typedef struct {
  uint8_t p1, beyond_p1;
} Penalties;

/* In place of an edge: a path starts. It has no penalties, which makes every rise 0. */
enum { START = UINT8_MAX + 1 };

typedef struct {
  CfVolumes volumes;
  Penalties penalties[START + 1]; /* for each edge */
  int crossing; /* the first of two opposite paths, among those that cross the rows */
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

/* Follows `paths` neighbours across all rows, from column `first` of the top row or back to it. A
 * diagonal that leaves one side starts afresh on the other. */
CF_FORMULA void cross_strip(const Job *job, const CfVolumes *volumes, const CfCpuPart *part,
                            int crossing, int first, int paths) {
  const CfStereoPair *pair = &volumes->views.pair;
  const CfDirection direction = cf_path_direction(2 + crossing);
  uint8_t *rises = volumes->rises[crossing / PATHS_IN_VOLUME];
  const uint8_t kept = crossing % PATHS_IN_VOLUME ? UINT8_MAX : 0;
  uint16_t *edges = (uint16_t *)state_at(volumes, part->scratch, 2 * paths);
  memset(part->scratch, UINT8_MAX, 2 * paths * state_bytes(volumes));
  for (int i = 0; i < pair->height && cf_cpu_has(part, first); i++) {
    const int y = direction.dy > 0 ? i : pair->height - 1 - i;
    const ptrdiff_t ahead = i + ROWS_AHEAD < pair->height
                                ? direction.dy * (ptrdiff_t)cf_volume_cell(volumes, 0, ROWS_AHEAD)
                                : 0;
    int x = (first + pair->width + y * direction.dx * direction.dy % pair->width) % pair->width;
    for (int path = 0; path < paths; x = 0) {
      const int end = cf_min(x + paths - path, pair->width);
      find_edges(&volumes->views, direction, y, x, end, edges);
      for (; x < end; x++, path++) {
        const size_t cell = cf_volume_cell(volumes, x, y);
        cf_prefetch_cells(volumes, volumes->costs + cell + ahead);
        cf_prefetch_cells(volumes, rises + cell + ahead);
        step(volumes->cells, &job->penalties[edges[x]],
             state_at(volumes, part->scratch, 2 * path + i % 2),
             state_at(volumes, part->scratch, 2 * path + 1 - i % 2), volumes->costs + cell,
             rises + cell, kept);
      }
    }
  }
}

/* The way back finds a strip's cells still in the cache. */
CF_FORMULA void cross_rows_of(int cells, const Job *job, const CfCpuPart *part) {
  CfVolumes volumes = job->volumes;
  volumes.cells = cells;
  const int strip = STRIP_BYTES / cells;
  for (int first = part->begin; cf_cpu_has(part, first); first += strip)
    for (int back = 0; back < 2; back++)
      cross_strip(job, &volumes, part, job->crossing + back, first,
                  cf_min(strip, part->end - first));
}

/* A core's memory for the paths along CF_TURNS rows. */
typedef struct {
  uint8_t *rises; /* of both paths together */
  uint8_t *states;
  uint16_t *edges; /* before each pixel, and after the last */
} Rows;

enum { ROW_STATES = 2 * 2 * CF_TURNS }; /* each path has two, which take turns */

static size_t bytes_of_rows(const CfVolumes *volumes) {
  return cf_volume_cell(volumes, 0, CF_TURNS) + ROW_STATES * state_bytes(volumes) +
         CF_TURNS * sizeof(uint16_t) * cf_round_up(volumes->views.pair.width + 1, CF_CHUNK);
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
      const int later = cf_min(top + row + CF_TURNS, volumes->views.pair.height - 1);
      cf_prefetch_cells(volumes, volumes->costs + cf_volume_cell(volumes, i, later));
      cf_prefetch_cells(volumes, volumes->rises[0] + cf_volume_cell(volumes, i, top + row));
      CF_UNROLL
      for (int path = 0; path < 2; path++) {
        const int x = path ? i : width - 1 - i;
        const int state = 2 * (2 * row + path);
        const bool have_met = 2 * i + path >= width; /* so the other path has been here */
        step(volumes->cells, &job->penalties[rows->edges[row * (width + 1) + x + !path]],
             state_at(volumes, rows->states, state + i % 2),
             state_at(volumes, rows->states, state + 1 - i % 2),
             volumes->costs + cf_volume_cell(volumes, x, top + row),
             rows->rises + cf_volume_cell(volumes, x, row), have_met ? UINT8_MAX : 0);
      }
    }
  }
}

CF_FORMULA void finish_rows_of(int cells, const Job *job, const CfCpuPart *part) {
  CfVolumes volumes = job->volumes;
  volumes.cells = cells;
  uint8_t *states = (uint8_t *)part->scratch + cf_volume_cell(&volumes, 0, CF_TURNS);
  const Rows rows = {part->scratch, states, (uint16_t *)state_at(&volumes, states, ROW_STATES)};
  uint8_t *for_choices = rows.rises + bytes_of_rows(&job->volumes);
  memset(states, UINT8_MAX, ROW_STATES * state_bytes(&volumes));
  cf_cpu_start_choices(&job->volumes, for_choices, part->begin);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const int turn = (y - part->begin) % CF_TURNS;
    if (turn == 0)
      follow_rows(job, &volumes, &rows, y, cf_min(CF_TURNS, part->end - y));
    cf_cpu_choose_row(&job->volumes, for_choices, rows.rises + cf_volume_cell(&volumes, 0, turn),
                      y);
  }
}

CF_VECTORISED_512 static void cross_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  CF_WITH_KNOWN_CELLS(cross_rows_of, job->volumes.cells, job, part);
}

CF_VECTORISED_512 static void finish_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  CF_WITH_KNOWN_CELLS(finish_rows_of, job->volumes.cells, job, part);
}

void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity, const CfPlane *margins) {
  const CfStereoPair *pair = &views->pair;
  Job job = {.volumes = {*views, *sgm, cf_round_up(pair->disparities, CF_CHUNK),
                         .disparity = *disparity, .margins = *margins}};
  CfVolumes *volumes = &job.volumes;
  const size_t size = cf_volume_cell(volumes, 0, pair->height);
  const int crossings = sgm->paths - 2;
  const int rise_volumes = cf_ceil_div(crossings, PATHS_IN_VOLUME);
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
  for (; job.crossing < crossings; job.crossing += 2)
    cf_cpu_run(device, pair->width,
               2 * state_bytes(volumes) * (STRIP_BYTES / volumes->cells) +
                   pair->width * sizeof(uint16_t),
               cross_rows, &job);
  cf_cpu_run(device, pair->height, bytes_of_rows(volumes) + cf_cpu_choice_bytes(volumes),
             finish_rows, &job);
}
