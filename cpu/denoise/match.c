/* Finding similar blocks, a tile and an offset at a time.
 *
 * A block's cost is the sum of four cells of CF_STEP squared, which its neighbours share. The
 * tile's columns are dealt out to CF_STEP phases, so that the lanes of a vector are successive
 * cells. */
#include "cpu/denoise/block.h"

enum {
  CELLS = 32, /* across a tile */
  ACROSS = CELLS - 1,
  DOWN = 8,   /* blocks */
  MARGIN = 2, /* cells */
  ROWS = (DOWN + 1) * CF_STEP + 2 * CF_MATCH_REACH,
};
G_STATIC_ASSERT(MARGIN *CF_STEP >= CF_MATCH_REACH);

typedef struct {
  float samples[ROWS][CF_STEP][CELLS + 2 * MARGIN];
  float overlap_costs[DOWN][CELLS];
  uint32_t best[DOWN][CF_GROUP - 1][CELLS];
} Tile;

CF_FORMULA void load_tile(const CfMatching *job, Tile *tile, int column, int row) {
  for (int y = 0; y < ROWS; y++) {
    const float *samples =
        (const float *)cf_nearest_row(&job->picture, row * CF_STEP - CF_MATCH_REACH + y);
    for (int x = 0; x < CF_STEP * (CELLS + 2 * MARGIN); x++)
      tile->samples[y][x % CF_STEP][x / CF_STEP] =
          samples[cf_clamp((column - MARGIN) * CF_STEP + x, 0, job->picture.width - 1)];
  }
  for (int y = 0; y < DOWN; y++) {
    const float *variances = (const float *)cf_nearest_row(&job->variances, row + y);
    for (int x = 0; x < CELLS; x++)
      tile->overlap_costs[y][x] =
          job->overlap_cost * variances[cf_min(column + x, job->variances.width - 1)];
  }
  memset(tile->best, UINT8_MAX, sizeof tile->best);
}

CF_FORMULA void cost_cells(const Tile *tile, int row, int dx, int dy, float *restrict costs) {
  CfLanes sums[CELLS / CF_BLOCK] = {{0}};
  for (int y = row * CF_STEP + CF_MATCH_REACH; y < (row + 1) * CF_STEP + CF_MATCH_REACH; y++) {
    CF_UNROLL
    for (int phase = 0; phase < CF_STEP; phase++) {
      const unsigned shifted = MARGIN * CF_STEP + phase + dx;
      const CfLanes *here = (const CfLanes *)&tile->samples[y][phase][MARGIN];
      const CfLanes *there =
          (const CfLanes *)&tile->samples[y + dy][shifted % CF_STEP][shifted / CF_STEP];
      CF_UNROLL
      for (int i = 0; i < CELLS / CF_BLOCK; i++)
        sums[i] += (here[i] - there[i]) * (here[i] - there[i]);
    }
  }
  memcpy(costs, sums, sizeof sums);
  costs[CELLS] = 0.0F;
}

CF_FORMULA void try_offset(const CfMatching *job, Tile *restrict tile, int column, int row, int dx,
                           int dy) {
  const unsigned last_x = job->picture.width - CF_BLOCK;
  const unsigned last_y = job->picture.height - CF_BLOCK;
  float cells[DOWN + 1][CELLS + 1];
  for (int y = 0; y <= DOWN; y++)
    cost_cells(tile, y, dx, dy, cells[y]);
  for (int y = 0; y < DOWN; y++) {
    if ((unsigned)((row + y) * CF_STEP + dy) > last_y)
      continue;
    for (int x = 0; x < CELLS; x++) {
      const float cost = (cells[y][x] + cells[y + 1][x]) + (cells[y][x + 1] + cells[y + 1][x + 1]) +
                         tile->overlap_costs[y][x] * cf_overlap(dx, dy);
      const bool is_outside = (unsigned)((column + x) * CF_STEP + dx) > last_x;
      uint32_t key = cf_match_key(cost, cf_offset_code(dx, dy)) | -(uint32_t)is_outside;
      CF_UNROLL
      for (int i = 0; i < CF_GROUP - 1; i++) {
        const uint32_t held = tile->best[y][i][x];
        tile->best[y][i][x] = MIN(held, key);
        key = MAX(held, key);
      }
    }
  }
}

CF_VECTORISED static void match_tiles(const void *data, const CfCpuPart *part) {
  const CfMatching *job = data;
  Tile *tile = part->scratch;
  const int across = cf_ceil_div(job->variances.width, ACROSS);
  for (int item = part->begin; cf_cpu_has(part, item); item++) {
    const int column = item % across * ACROSS;
    const int row = item / across * DOWN;
    load_tile(job, tile, column, row);
    for (int dy = -CF_MATCH_REACH; dy <= CF_MATCH_REACH; dy++)
      for (int dx = -CF_MATCH_REACH; dx <= CF_MATCH_REACH; dx++)
        if ((dx + dy) % 2 != 0 || (!job->is_sparse && (dx != 0 || dy != 0)))
          try_offset(job, tile, column, row, dx, dy);
    for (int y = 0; y < MIN(DOWN, job->variances.height - row); y++)
      for (int x = 0; x < MIN(ACROSS, job->variances.width - column); x++)
        for (int i = 0; i < CF_GROUP; i++)
          cf_group_at(&job->groups, column + x, row + y)->offsets[i] =
              (uint8_t)(i == 0 ? (uint32_t)cf_offset_code(0, 0) : tile->best[y][i - 1][x]);
  }
}

void cf_cpu_find_groups(CfDevice *device, const CfMatching *jobs, int count) {
  for (const CfMatching *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device,
               cf_ceil_div(job->variances.width, ACROSS) * cf_ceil_div(job->variances.height, DOWN),
               sizeof(Tile), match_tiles, job);
}
