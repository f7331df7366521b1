/* A pass along one axis; see filters/array/lines.h.
 *
 * A tile of rows is read as numbers, with the rows that its windows reach, so that a step along the
 * axis is a fixed step in one flat line. Windows without weights double in length until they are
 * long enough, so their cost grows with the logarithm of their size. */
#include "cpu/array/operations.h"

enum { LANES = 128, TILE_SAMPLES = 8192, RUN = 64 };

typedef struct {
  CfLinePass pass;
  int lanes, rows; /* of a tile */
  int64_t across, down;
  int64_t tiles_per_item; /* so that the items can be counted in an int */
} Job;

typedef struct {
  int64_t start, top; /* where its block's first row has its first lane, and its first row */
  int lanes, rows;
} Tile;

static Tile tile_at(const Job *job, int64_t index) {
  const CfAxis *axis = &job->pass.axis;
  const int64_t left = index % job->across * job->lanes,
                top = index / job->across % job->down * job->rows;
  return (Tile){index / job->across / job->down * axis->length * axis->stride + left, top,
                (int)MIN(job->lanes, axis->stride - left), (int)MIN(job->rows, axis->length - top)};
}

static size_t line_samples(const Job *job) {
  return (size_t)(job->rows + job->pass.axis.size) * job->lanes + RUN;
}

/* How many rows from this one on follow each other in the array without a gap. */
static int rows_together(const CfAxis *axis, Tile tile, int64_t row, int most) {
  return tile.lanes == axis->stride && row >= 0 ? (int)CLAMP(axis->length - row, 1, most) : 1;
}

#define LOAD(TYPE)                                                                                 \
  case TYPE:                                                                                       \
    for (int i = 0; i < count; i++)                                                                \
      to[i] = (Number)cf_load_double((CfSamples){from.data, TYPE}, start + i);                     \
    break;
#define STORE(TYPE)                                                                                \
  case TYPE:                                                                                       \
    for (int i = 0; i < count; i++)                                                                \
      cf_is_wide(TYPE) ? cf_store_double((CfSamples){to.data, TYPE}, start + i, from[i])           \
                       : cf_store_float((CfSamples){to.data, TYPE}, start + i, (float)from[i]);    \
    break;

#define Number float
#define NAMED(name) name##_floats
#include "cpu/array/tile.h"

#define Number double
#define NAMED(name) name##_doubles
#include "cpu/array/tile.h"

static void filter_tiles(const void *data, const CfCpuPart *part) {
  const Job job = *(const Job *)data;
  const int64_t tiles = job.pass.blocks * job.across * job.down;
  memset(part->scratch, 0, 2 * line_samples(&job) * sizeof(double));
  for (int item = part->begin; cf_cpu_has(part, item); item++)
    for (int64_t i = item * job.tiles_per_item; i < MIN((item + 1) * job.tiles_per_item, tiles);
         i++)
      (cf_takes_doubles(&job.pass) ? filter_tile_doubles
                                   : filter_tile_floats)(&job, tile_at(&job, i), part->scratch);
}

void cf_cpu_pass_along(CfDevice *device, const CfLinePass *pass) {
  const CfAxis *axis = &pass->axis;
  Job job = {*pass, .lanes = (int)MIN(axis->stride, LANES)};
  job.rows = (int)MIN(axis->length, MAX(TILE_SAMPLES / job.lanes, 2 * axis->size));
  job.across = (axis->stride + job.lanes - 1) / job.lanes;
  job.down = (axis->length + job.rows - 1) / job.rows;
  const int64_t tiles = pass->blocks * job.across * job.down;
  job.tiles_per_item = tiles / (1 << 20) + 1;
  cf_cpu_run(device, (int)((tiles + job.tiles_per_item - 1) / job.tiles_per_item),
             2 * line_samples(&job) * sizeof(double), filter_tiles, &job);
}
