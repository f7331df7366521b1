/* See core/packing.h. Past a row's end, packing repeats its last samples. */
#include "core/packing.h"

#include "cpu/cpu.h"

#include <string.h>

typedef struct {
  const CfFrame *packed, *planar;
  bool unpacks;
} Job;

CF_FORMULA void exchange(uint8_t *restrict packed, uint8_t *restrict planar, bool unpacks) {
  if (unpacks)
    *planar = *packed;
  else
    *packed = *planar;
}

CF_FORMULA void exchange_bytes(const Job *job, int y, int luma, bool unpacks) {
  const CfPlane *planes = job->planar->planes;
  uint8_t *restrict packed = cf_row(&job->packed->planes[0], y);
  uint8_t *restrict ys = cf_row(&planes[0], y);
  uint8_t *restrict us = cf_row(&planes[1], y);
  uint8_t *restrict vs = cf_row(&planes[2], y);
  const int pairs = planes[0].width / 2;
  for (int x = 0; x < pairs; x++) {
    exchange(packed + cf_place_in_sequence(luma, 0, 2 * x), ys + (ptrdiff_t)2 * x, unpacks);
    exchange(packed + cf_place_in_sequence(luma, 0, 2 * x + 1), ys + (ptrdiff_t)2 * x + 1, unpacks);
    exchange(packed + cf_place_in_sequence(luma, 1, x), us + x, unpacks);
    exchange(packed + cf_place_in_sequence(luma, 2, x), vs + x, unpacks);
  }
  if (planes[0].width % 2 == 0)
    return;
  for (int c = 0; c < 3; c++) {
    const int last = planes[c].width - 1;
    exchange(packed + cf_place_in_sequence(luma, c, last),
             (c == 0   ? ys
              : c == 1 ? us
                       : vs) +
                 last,
             unpacks);
  }
  if (!unpacks)
    packed[cf_place_in_sequence(luma, 0, 2 * pairs + 1)] = ys[(ptrdiff_t)2 * pairs];
}

/* The loop only vectorises for constants. */
CF_VECTORISED static void byte_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int variant = 2 * job->packed->format->components[0].channel + job->unpacks;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
#pragma GCC unroll 4
    for (int constant = 0; constant < 4; constant++)
      if (variant == constant)
        exchange_bytes(job, y, constant / 2, constant % 2);
}

static void exchange_v210_group(const Job *job, int group, int y) {
  uint8_t *stored = cf_row(&job->packed->planes[0], y) + (ptrdiff_t)group * CF_GROUP_BYTES;
  uint32_t words[CF_GROUP_BYTES / 4] = {0};
  if (job->unpacks)
    memcpy(words, stored, sizeof words);
#pragma GCC unroll 3
  for (int c = 0; c < 3; c++) {
    const CfPlane *plane = &job->planar->planes[c];
    const int count = CF_V210_GROUP_PIXELS / (c == 0 ? 1 : 2);
    const int last = plane->width - 1 - group * count;
    uint16_t *samples = cf_u16_row(plane, y) + (ptrdiff_t)group * count;
#pragma GCC unroll 6
    for (int x = 0; x < count; x++) {
      if (!job->unpacks)
        cf_v210_add(words, cf_place_in_sequence(1, c, x), samples[cf_min(x, last)]);
      else if (x <= last)
        samples[x] = (uint16_t)cf_v210_sample(words, cf_place_in_sequence(1, c, x));
    }
  }
  if (!job->unpacks)
    memcpy(stored, words, sizeof words);
}

static void v210_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int group = 0; group * CF_V210_GROUP_PIXELS < job->planar->width; group++)
      exchange_v210_group(job, group, y);
}

CF_VECTORISED static void swapped_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfPlane src = (job->unpacks ? job->packed : job->planar)->planes[0];
  const CfPlane dst = (job->unpacks ? job->planar : job->packed)->planes[0];
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < src.width; x++)
      cf_u16_row(&dst, y)[x] = __builtin_bswap16(cf_u16_row(&src, y)[x]);
}

static void run(CfDevice *device, Job job) {
  static const CfCpuFunc rows[] = {
      [CF_PACKED_BYTES] = byte_rows, [CF_PACKED_V210] = v210_rows, [CF_BIG_ENDIAN] = swapped_rows};
  cf_cpu_run(device, job.planar->planes[0].height, 0, rows[job.packed->format->storage], &job);
}

void cf_cpu_unpack(CfDevice *device, const CfFrame *packed, const CfFrame *planar) {
  run(device, (Job){packed, planar, true});
}

void cf_cpu_pack(CfDevice *device, const CfFrame *planar, const CfFrame *packed) {
  run(device, (Job){packed, planar, false});
}
