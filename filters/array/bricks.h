/* A rank filter on an array, by way of the median's planes.
 *
 * The array is cut into *bricks*. Each is gathered as keys, with all that its windows reach, and
 * the slices of several are laid below each other in one tall plane. Moved down by a slice, that
 * plane is its own next frame, so one selection serves them all.
 *
 * The median's kernels take odd windows of up to 32 bits. For a wide type they select among its
 * values as floats, which leaves few candidates. Those, and windows that the kernels do not take,
 * are settled by bisection. */
#pragma once

#include "filters/array/axis.h"
#include "filters/array/samples.h"

enum { CF_X, CF_Y, CF_Z, CF_BRICK_AXES };
enum { CF_BATCH_AXES = CF_BRICK_AXES + 1, CF_MOST_LANES = 16 };
enum { CF_IN_FLIGHT = 8 }; /* loads of a thread, which hide each other's latency */

typedef struct {
  CfSamples from;
  void *to; /* of the same type */
  CfAxis axes[CF_BRICK_AXES], batch[CF_BATCH_AXES];
  uint64_t constant; /* the bits of a sample */
  int rank;
  bool omits_nan; /* from a median */

  int sides[CF_BRICK_AXES], gathered[CF_BRICK_AXES]; /* of a brick, without and with that reach */
  int64_t cuts[CF_BRICK_AXES];                       /* bricks along each axis */
  int64_t first;
  int count; /* of the bricks in the planes */

  /* Planes whose rows are `pitch` samples apart. Those that are not needed are NULL. */
  int pitch;
  void *keys;     /* as many bytes as a sample */
  void *codes;    /* what the median takes: the same up to 16 bits, and else floats */
  void *selected; /* from those */
  bool bisects;
  bool slides; /* in place of both: the CPU keeps a window along one row sorted */
} CfBricks;

CF_FORMULA int cf_code_bytes(CfArrayType type) {
  return cf_min(cf_type_bytes(type), (int)sizeof(float));
}

/* Returns where a brick's batch lies in the array. */
CF_FORMULA int64_t cf_place_brick(const CfBricks *job, int brick, int64_t *corner) {
  int64_t rest = job->first + brick, offset = 0;
  CF_UNROLL
  for (int i = 0; i < CF_BRICK_AXES; i++) {
    corner[i] = 0;
    if (job->cuts[i] == 1)
      continue;
    corner[i] = rest % job->cuts[i] * job->sides[i];
    rest /= job->cuts[i];
  }
  CF_UNROLL
  for (int i = 0; i < CF_BATCH_AXES; i++) {
    if (rest == 0)
      break;
    offset += rest % job->batch[i].length * job->batch[i].stride;
    rest /= job->batch[i].length;
  }
  return offset;
}

CF_FORMULA int cf_gathered_rows(const CfBricks *job) {
  return job->count * job->gathered[CF_Z] * job->gathered[CF_Y];
}

CF_FORMULA void cf_put_sample(const CfBricks *job, CfArrayType type, int index, uint64_t bits) {
  const int bytes = cf_type_bytes(type);
  if (bytes <= 2 || job->keys)
    cf_store_bits(job->keys, bytes, index, cf_array_key(type, bits));
  if (bytes <= 2 || !job->codes)
    return;
  double wide;
  memcpy(&wide, &bits, sizeof wide);
  ((float *)job->codes)[index] = type == CF_FLOAT32   ? cf_float_from_bits((int32_t)bits)
                                 : type == CF_FLOAT64 ? (float)wide
                                 : type == CF_INT32   ? (float)(int32_t)bits
                                 : type == CF_INT64   ? (float)(int64_t)bits
                                                      : (float)bits;
}

/* Every `step`th sample of a row of the planes. The type is the job's, as a constant. */
CF_FORMULA void cf_gather_row(const CfBricks *job, CfArrayType type, int row, int first, int step) {
  const CfAxis *axes = job->axes;
  const int slice = row / job->gathered[CF_Y];
  int64_t corner[CF_BRICK_AXES];
  const int64_t batch = cf_place_brick(job, slice / job->gathered[CF_Z], corner);
  const int64_t y =
      cf_along(&axes[CF_Y], corner[CF_Y] + row % job->gathered[CF_Y] - axes[CF_Y].before);
  const int64_t z =
      cf_along(&axes[CF_Z], corner[CF_Z] + slice % job->gathered[CF_Z] - axes[CF_Z].before);
  const int64_t start = batch + y * axes[CF_Y].stride + z * axes[CF_Z].stride;
  const int64_t left = corner[CF_X] - axes[CF_X].before, rest = axes[CF_X].length - left;
  const int width = y == CF_BEYOND || z == CF_BEYOND ? 0 : job->gathered[CF_X];
  const int inside = rest < width ? (int)rest : width, bytes = cf_type_bytes(type);
  const int begin = left < 0 ? (int)-left : 0;
  int i = begin + first;
  for (; i + (CF_IN_FLIGHT - 1) * step < inside; i += CF_IN_FLIGHT * step) {
    uint64_t bits[CF_IN_FLIGHT];
    CF_UNROLL
    for (int n = 0; n < CF_IN_FLIGHT; n++)
      bits[n] = cf_load_bits(job->from.data, bytes,
                             start + (left + i + (int64_t)n * step) * axes[CF_X].stride);
    CF_UNROLL
    for (int n = 0; n < CF_IN_FLIGHT; n++)
      cf_put_sample(job, type, row * job->pitch + i + n * step, bits[n]);
  }
  for (; i < job->pitch + begin; i += step) { /* the row's end, and then its start */
    const int column = i < job->pitch ? i : i - job->pitch;
    const int64_t x = column < width ? cf_along(&axes[CF_X], left + column) : CF_BEYOND;
    cf_put_sample(job, type, row * job->pitch + column,
                  x == CF_BEYOND
                      ? job->constant
                      : cf_load_bits(job->from.data, bytes, start + x * axes[CF_X].stride));
  }
}

/* The index of each row of the window whose corner is at `corner`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `row` names a variable. */
#define CF_FOR_WINDOW_ROWS(row, job, corner)                                                       \
  for (int z = 0; z < (job)->axes[CF_Z].size; z++)                                                 \
    for (int y = 0, row = (corner) + z * (job)->gathered[CF_Y] * (job)->pitch;                     \
         y < (job)->axes[CF_Y].size; y++, row += (job)->pitch)
/* NOLINTEND(bugprone-macro-parentheses) */

CF_FORMULA int cf_centre_of(const CfBricks *job, int corner) {
  return corner + job->axes[CF_Y].size / 2 * job->pitch + job->axes[CF_X].size / 2;
}

#define CfKey uint32_t
#define CF_NAMED(name) name##_32
#include "filters/array/bisection.h"

#define CfKey uint64_t
#define CF_NAMED(name) name##_64
#include "filters/array/bisection.h"

CF_FORMULA int cf_result_rows(const CfBricks *job) {
  return job->count * job->sides[CF_Z] * job->sides[CF_Y];
}

typedef struct {
  int64_t start; /* in the array */
  int corner;    /* of its first window, in the planes */
  int width;     /* 0 beyond the array */
} CfResultRow;

CF_FORMULA CfResultRow cf_result_row(const CfBricks *job, int row) {
  const CfAxis *axes = job->axes;
  const int slice = row / job->sides[CF_Y], brick = slice / job->sides[CF_Z];
  const int y = row % job->sides[CF_Y], z = slice % job->sides[CF_Z];
  int64_t at[CF_BRICK_AXES];
  int64_t start = cf_place_brick(job, brick, at);
  at[CF_Y] += y, at[CF_Z] += z;
  CF_UNROLL
  for (int i = 0; i < CF_BRICK_AXES; i++)
    start += at[i] * axes[i].stride;
  const bool is_inside = at[CF_Y] < axes[CF_Y].length && at[CF_Z] < axes[CF_Z].length;
  const int64_t rest = is_inside ? axes[CF_X].length - at[CF_X] : 0;
  const CfResultRow result = {
      start, ((brick * job->gathered[CF_Z] + z) * job->gathered[CF_Y] + y) * job->pitch,
      rest < job->sides[CF_X] ? (int)rest : job->sides[CF_X]};
  return result;
}

/* Writes runs of `lanes` results, `step` samples apart. `bisects` is the job's, as a constant. */
CF_FORMULA void cf_scatter_row(const CfBricks *job, CfArrayType type, bool bisects, int index,
                               int first, int step, int lanes) {
  const CfResultRow row = cf_result_row(job, index);
  const int64_t stride = job->axes[CF_X].stride;
  const int bytes = cf_type_bytes(type);
  for (int x = first; x < row.width && !bisects; x += CF_IN_FLIGHT * step) {
    uint64_t codes[CF_IN_FLIGHT];
    CF_UNROLL
    for (int n = 0; n < CF_IN_FLIGHT; n++)
      codes[n] = cf_load_bits(job->selected, bytes,
                              cf_centre_of(job, row.corner) + cf_min(x + n * step, row.width - 1));
    CF_UNROLL
    for (int n = 0; n < CF_IN_FLIGHT; n++)
      if (x + n * step < row.width)
        cf_store_bits(job->to, bytes, row.start + (x + n * step) * stride,
                      bytes > 2 ? codes[n] : cf_array_bits(type, codes[n]));
  }
  for (int x = first; x < row.width && bisects; x += step) {
    const int count = cf_min(lanes, row.width - x);
    if (bytes == 8)
      cf_settle_64(job, type, row.corner + x, lanes, count, row.start + x * stride);
    else
      cf_settle_32(job, type, row.corner + x, lanes, count, row.start + x * stride);
  }
}

/* Calls `macro` with each type, for a switch that makes it a constant. */
#define CF_EACH_ARRAY_TYPE(macro)                                                                  \
  macro(CF_BOOL) macro(CF_INT8) macro(CF_UINT8) macro(CF_INT16) macro(CF_UINT16) macro(CF_INT32)   \
      macro(CF_UINT32) macro(CF_INT64) macro(CF_UINT64) macro(CF_FLOAT16) macro(CF_BFLOAT16)       \
          macro(CF_FLOAT32) macro(CF_FLOAT64)
