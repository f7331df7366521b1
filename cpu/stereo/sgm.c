/* Semi-global matching: a volume of costs, and one of their sums over the paths. */
#include "cpu/stereo/operations.h"

typedef struct {
  CfSgmViews views;
  CfSgm sgm;
  CfPlane disparity;
  uint8_t *costs;
  uint16_t *sums;
  CfDirection direction;
} Job;

static size_t cell_of(const CfStereoPair *pair, int x, int y) {
  return ((size_t)y * pair->width + x) * pair->disparities;
}

CF_VECTORISED static void cost_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfStereoPair pair = job->views.pair;
  /* The right view is mirrored, so that it runs the way disparities do. */
  uint32_t *census = part->scratch;
  uint32_t *gradients = census + pair.width;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int x = 0; x < pair.width; x++) {
      const CfSgmFeature right = cf_sgm_feature(&job->views, CF_RIGHT, x, y);
      census[pair.width - 1 - x] = right.census;
      gradients[pair.width - 1 - x] = right.gradients;
    }
    for (int x = 0; x < pair.width; x++) {
      const CfSgmFeature left = cf_sgm_feature(&job->views, CF_LEFT, x, y);
      const int first = pair.width - 1 - (x - pair.min_disparity);
      uint8_t *restrict costs = job->costs + cell_of(&pair, x, y);
      memset(costs, CF_SGM_COST_UNSEEN, pair.disparities);
      const int stop = cf_min(pair.disparities, pair.width - first);
      for (int i = cf_max(-first, 0); i < stop; i++)
        costs[i] = (uint8_t)cf_sgm_cost(left, census[first + i], gradients[first + i]);
    }
    memset(job->sums + cell_of(&pair, 0, y), 0, cell_of(&pair, 0, 1) * sizeof *job->sums);
  }
}

static size_t path_bytes(const Job *job) {
  return job->views.pair.disparities + 2;
}

CF_FORMULA uint8_t least(uint8_t a, uint8_t b) {
  return a < b ? a : b;
}

/* `path` holds the previous pixel's L less its minimum, with a copy of the end values on each side.
 * All of it fits a byte. */
CF_FORMULA void step(const Job *job, uint8_t *restrict path, int x, int y) {
  const CfStereoPair *pair = &job->views.pair;
  const int count = pair->disparities;
  const CfPenalties penalties = cf_sgm_penalties(&job->sgm, &job->views, x, y, job->direction);
  const uint8_t p1 = (uint8_t)penalties.p1;
  const uint8_t p2 = (uint8_t)penalties.p2;
  const uint8_t *costs = job->costs + cell_of(pair, x, y);
  uint16_t *restrict sums = job->sums + cell_of(pair, x, y);
  uint8_t next[CF_MAX_DISPARITIES];
  uint8_t minimum = UINT8_MAX;
  for (int i = 0; i < count; i++) {
    const uint8_t sideways = (uint8_t)(least(path[i], path[i + 2]) + p1);
    next[i] = (uint8_t)(costs[i] + least(least(path[i + 1], sideways), p2));
    sums[i] += next[i];
    minimum = least(minimum, next[i]);
  }
  for (int i = 0; i < count; i++)
    path[i + 1] = (uint8_t)(next[i] - minimum);
  path[0] = path[1];
  path[count + 1] = path[count];
}

CF_VECTORISED static void walk_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int width = job->views.pair.width;
  memset(part->scratch, 0, path_bytes(job));
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int i = 0; i < width; i++)
      step(job, part->scratch, job->direction.dx > 0 ? i : width - 1 - i, y);
}

enum { PATHS_TOGETHER = 32 };

/* A diagonal that leaves one side starts afresh on the other, so every path has all rows. */
CF_VECTORISED static void walk_columns(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfStereoPair *pair = &job->views.pair;
  memset(part->scratch, 0, PATHS_TOGETHER * path_bytes(job));
  for (int first = part->begin; cf_cpu_has(part, first); first += PATHS_TOGETHER) {
    for (int i = 0; i < pair->height && cf_cpu_has(part, first); i++) {
      const int shift = pair->width + i * job->direction.dx % pair->width;
      for (int path = 0; path < cf_min(PATHS_TOGETHER, part->end - first); path++)
        step(job, (uint8_t *)part->scratch + path * path_bytes(job),
             (first + path + shift) % pair->width,
             job->direction.dy > 0 ? i : pair->height - 1 - i);
    }
  }
}

CF_VECTORISED static void select_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfStereoPair pair = job->views.pair;
  const int count = pair.disparities;
  const int right_width = pair.width + count;
  uint32_t *mirrored_keys = part->scratch;
  uint16_t *right_choices = (uint16_t *)(mirrored_keys + right_width) + count;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    uint16_t *row = cf_u16_row(&job->disparity, y);
    memset(mirrored_keys, 0xff, right_width * sizeof *mirrored_keys);
    for (int x = 0; x < pair.width; x++) {
      const uint16_t *sums = job->sums + cell_of(&pair, x, y);
      uint32_t *restrict right = mirrored_keys + (pair.width - 1 - x);
      uint32_t best = CF_NO_KEY;
      for (int i = 0; i < count; i++) {
        const uint32_t key = cf_sgm_key(sums[i], i);
        best = MIN(best, key);
        right[i] = MIN(right[i], key);
      }
      uint32_t rival = CF_NO_KEY;
      for (int i = 0; i < count; i++) {
        const uint32_t key =
            cf_sgm_key(sums[i], i) | -(uint32_t)(cf_abs(i - cf_key_index(best)) <= 1);
        rival = MIN(rival, key);
      }
      row[x] = cf_sgm_choose(&job->sgm, sums, count, best, rival);
    }
    for (int i = 0; i < right_width; i++)
      right_choices[pair.width - 1 - i] = (uint16_t)cf_key_index(mirrored_keys[i]);
    for (int x = 0; x < pair.width; x++)
      row[x] = cf_sgm_confirm(&job->views, right_choices, x, y, row[x]);
  }
}

void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity) {
  const CfStereoPair *pair = &views->pair;
  const size_t cells = cell_of(pair, 0, pair->height);
  uint8_t *volumes = cf_device_scratch(device, cells * (sizeof(uint16_t) + 1));
  if (!volumes)
    return;
  Job job = {*views, *sgm, *disparity, volumes + cells * sizeof(uint16_t), (uint16_t *)volumes,
             {0}};
  cf_cpu_run(device, pair->height, 2 * sizeof(uint32_t) * pair->width, cost_rows, &job);
  for (int path = 0; path < sgm->paths; path++) {
    job.direction = cf_path_direction(path);
    const bool along_rows = job.direction.dy == 0;
    cf_cpu_run(device, along_rows ? pair->height : pair->width, PATHS_TOGETHER * path_bytes(&job),
               along_rows ? walk_rows : walk_columns, &job);
  }
  cf_cpu_run(device, pair->height,
             (pair->width + pair->disparities) * (sizeof(uint32_t) + sizeof(uint16_t)), select_rows,
             &job);
}
