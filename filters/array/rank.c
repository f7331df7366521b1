/* Plans and runs a rank filter; see filters/array/bricks.h. */
#include "core/backend.h"
#include "filters/array/array.h"
#include "filters/median/operations.h"

#include <stdlib.h>

enum {
  LONGEST_SIDE = 1024,
  MOST_GATHERED = 1 << 23, /* samples: at 16 bits, both planes stay in an H100's cache */
  WIDEST_SELECTION = 127,  /* as for the element */
  SLIDES_A_SORT = 16,      /* in lengths of the window, so that its first sort counts little */
  SHORTEST_ROW = 64,       /* of a batch, to be worth a plane's row */
};

static int nearer_first(const void *a, const void *b) {
  const CfAxis *one = a, *other = b;
  const int64_t order =
      one->stride != other->stride ? one->stride - other->stride : one->length - other->length;
  return (order > 0) - (order < 0);
}

/* The axes that lie between those with a window are the batch. A window along an outer axis alone
 * is one in time, across rows of the batch. */
static void assign_axes(CfBricks *job, const CfArrayTask *task) {
  const CfAxis none = {1, task->samples, .size = 1};
  for (int i = 0; i < CF_BRICK_AXES; i++)
    job->axes[i] = i < task->count ? task->axes[i] : none;
  qsort(job->axes, task->count, sizeof(CfAxis), nearer_first);
  int64_t inner = 1;
  for (int i = 0; i < CF_BATCH_AXES; i++) {
    const CfAxis next = i < CF_BRICK_AXES ? job->axes[i] : none;
    job->batch[i] = (CfAxis){next.stride / inner, inner, .size = 1};
    inner = next.stride * next.length;
  }
  if (task->count == 1 && job->batch[0].length >= SHORTEST_ROW) {
    job->axes[CF_Z] = job->axes[CF_X];
    job->axes[CF_X] = job->batch[0];
    job->batch[0] = none;
  }
}

static int64_t brick_samples(const CfBricks *job) {
  return (int64_t)job->pitch * job->gathered[CF_Y] * job->gathered[CF_Z];
}

/* Into even parts of at most that many samples. */
static void cut(CfBricks *job, int axis, int most) {
  const int64_t length = job->axes[axis].length;
  job->cuts[axis] = (length + most - 1) / most;
  job->sides[axis] = (int)((length + job->cuts[axis] - 1) / job->cuts[axis]);
  job->gathered[axis] = job->sides[axis] + job->axes[axis].size - 1;
  job->pitch = cf_round_up(job->gathered[CF_X], CF_ROW_ALIGNMENT);
}

static void cut_bricks(CfBricks *job) {
  cut(job, CF_X, MAX(LONGEST_SIDE, job->slides * SLIDES_A_SORT * job->axes[CF_X].size));
  cut(job, CF_Y, LONGEST_SIDE);
  cut(job, CF_Z, CF_MAX_SIZE / job->gathered[CF_Y]);
  while (brick_samples(job) > MOST_GATHERED) {
    int roomiest = CF_X; /* where halving adds the least to the reach */
    for (int i = CF_Y; i <= CF_Z; i++)
      if ((int64_t)(job->sides[i] - 1) * job->axes[roomiest].size >
          (int64_t)(job->sides[roomiest] - 1) * job->axes[i].size)
        roomiest = i;
    cut(job, roomiest, cf_ceil_div(job->sides[roomiest], 2));
  }
}

static bool suits_the_median(const CfBricks *job) {
  const int width = job->axes[CF_X].size, height = job->axes[CF_Y].size;
  return width % 2 && height % 2 && MAX(width, height) <= WIDEST_SELECTION &&
         job->axes[CF_Z].size <= CF_MAX_FRAMES && !job->omits_nan && !job->slides;
}

static void hold_planes(CfDevice *device, CfBricks *job, int most, CfBuffer *buffer) {
  const CfArrayType type = job->from.type;
  const bool selects = suits_the_median(job), is_small = cf_type_bytes(type) <= 2;
  job->bisects = !selects || cf_is_wide(type);
  const size_t samples = most * brick_samples(job) + CF_MOST_LANES; /* which read past a row */
  const size_t keys = job->bisects || is_small ? samples * cf_type_bytes(type) : 0;
  const size_t selected = selects ? samples * cf_code_bytes(type) : 0,
               codes = is_small ? 0 : selected;
  uint8_t *data = cf_buffer_reserve(device, buffer, keys + codes + selected, "the windows");
  if (!data)
    return;
  job->keys = keys ? data : NULL;
  job->codes = is_small ? data : codes ? data + keys : NULL;
  job->selected = selected ? data + keys + codes : NULL;
}

static void select_in_planes(CfDevice *device, const CfBricks *job) {
  const int bytes = cf_code_bytes(job->from.type), frames = job->axes[CF_Z].size;
  const CfPlane codes = {.data = job->codes,
                         .stride = (ptrdiff_t)job->pitch * bytes,
                         .width = job->gathered[CF_X],
                         .height = cf_gathered_rows(job) - (frames - 1) * job->gathered[CF_Y],
                         .channels = 1,
                         .type = bytes == 1   ? CF_U8
                                 : bytes == 2 ? CF_U16
                                              : CF_F32,
                         .depth = 8 * MIN(bytes, 2),
                         .alpha = CF_NO_ALPHA};
  CfSelection selection = {{codes, codes.stride * job->gathered[CF_Y], frames, .count = frames},
                           codes,
                           {job->axes[CF_X].size / 2, job->axes[CF_Y].size / 2},
                           job->rank};
  selection.dst.data = job->selected;
  cf_median_operations(device)->select_rank(device, &selection, CF_AFTER_PREVIOUS);
}

static uint64_t bits_of(CfArrayType type, double value) {
  g_autofree void *sample = g_malloc0(sizeof(uint64_t)); /* which may hold any type */
  uint64_t bits;
  cf_store_double((CfSamples){sample, type}, 0, value);
  memcpy(&bits, sample, sizeof bits);
  return bits;
}

void cf_array_select(CfDevice *device, const CfArrayTask *task, CfArrayMemory *memory) {
  const CfArrayType type = task->from.type;
  const bool is_direct = task->to.type == type && task->to.data != task->from.data;
  CfBricks job = {task->from, task->to.data, .rank = (int)task->rank, .omits_nan = task->omits_nan};
  if (!is_direct)
    job.to = cf_buffer_reserve(device, &memory->spare, task->samples * cf_type_bytes(type),
                               "a second array");
  job.constant = bits_of(type, task->constant);
  assign_axes(&job, task);
  job.slides = device->backend->on_host && job.axes[CF_Y].size == 1 && job.axes[CF_Z].size == 1;
  cut_bricks(&job);

  int64_t bricks = job.cuts[CF_X] * job.cuts[CF_Y] * job.cuts[CF_Z];
  for (int i = 0; i < CF_BATCH_AXES; i++)
    bricks *= job.batch[i].length;
  const int64_t fitting = MIN(MOST_GATHERED / brick_samples(&job),
                              CF_MAX_SIZE / (job.gathered[CF_Y] * job.gathered[CF_Z]));
  const int most = (int)CLAMP(fitting, 1, bricks);
  hold_planes(device, &job, most, &memory->planes);
  const CfArrayOperations *operations = cf_median_operations(device)->array;
  for (; job.first < bricks && !device->error; job.first += most) {
    job.count = (int)MIN(most, bricks - job.first);
    operations->gather(device, &job);
    if (job.selected)
      select_in_planes(device, &job);
    operations->scatter(device, &job);
  }
  if (is_direct || device->error)
    return;
  CfArrayTask copy = {{job.to, type}, task->to, .samples = task->samples};
  if (task->to.type == type) { /* as bytes, which no rounding changes */
    copy.from.type = copy.to.type = CF_UINT8;
    copy.samples *= cf_type_bytes(type);
  }
  cf_array_filter_by_axis(device, &copy, memory);
}
