/* Covering regions, a cell or a tile at a time. */
#include "cpu/cpu.h"
#include "filters/redact/operations.h"

CF_FORMULA float mean_of(const CfPlane *plane, CfBox box) {
  double sum = 0;
  for (int y = box.top; y < box.bottom; y++) {
    const uint8_t *row = cf_row(plane, y);
    int codes = 0;
    for (int x = box.left; x < box.right && plane->type == CF_U8; x++)
      codes += row[x * plane->channels];
    for (int x = box.left; x < box.right && plane->type != CF_U8; x++)
      sum += cf_read(plane, row, x * plane->channels);
    sum += codes;
  }
  return (float)(sum / (box.right - box.left) / (box.bottom - box.top));
}

CF_VECTORISED static void average(const void *data, const CfCpuPart *part) {
  const CfRedaction *job = data;
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++) {
    const CfBox box = cf_cell_box(job, cell);
    for (int c = 0; c < 4; c++)
      job->cells[0][cell].at[c] =
          c < job->components ? mean_of(&job->planes[c], cf_box_in_plane(box, job->shifts[c])) : 0;
  }
}

static void smooth_across(const void *job, const CfCpuPart *part) {
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++)
    cf_smooth_cell(job, cell, false);
}

static void smooth_down(const void *job, const CfCpuPart *part) {
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++)
    cf_smooth_cell(job, cell, true);
}

static CfMembers reaching(const CfRedaction *job, CfMembers among, CfBox tiles, int *indices) {
  int count = 0;
  for (int n = 0; n < among.count; n++) {
    indices[count] = among.indices ? among.indices[n] : n + job->inverts;
    count += cf_region_reaches(job, job->regions[indices[count]].area, tiles);
  }
  return (CfMembers){indices, count, true};
}

/* Covers the quads in some rows of tiles, or counts their hidden pixels. */
CF_FORMULA int visit_rows(const CfRedaction job, const CfCpuPart *part, bool counts) {
  int hidden = 0;
  int *indices = part->scratch;
  for (int i = part->begin; cf_cpu_has(part, i); i++) {
    const int row = job.tiles.top + i;
    const CfMembers in_row = reaching(&job, (CfMembers){NULL, job.count - job.inverts, true},
                                      (CfBox){0, row, job.tiles.right, row + 1}, indices);
    for (int column = job.tiles.left; column < job.tiles.right && cf_cpu_has(part, i); column++) {
      const CfMembers members =
          reaching(&job, in_row, (CfBox){column, row, column + 1, row + 1}, indices + job.count);
      for (int v = 0; v < CF_TILE / 2 && (members.count > 0 || job.inverts); v++)
        for (int u = 0; u < CF_TILE / 2; u++)
          if (counts)
            hidden +=
                cf_hidden_in_quad(&job, members, column * CF_TILE / 2 + u, row * CF_TILE / 2 + v);
          else
            cf_cover_quad(&job, members, column * CF_TILE / 2 + u, row * CF_TILE / 2 + v);
    }
  }
  return hidden;
}

CF_VECTORISED static void cover_rows(const void *job, const CfCpuPart *part) {
  visit_rows(*(const CfRedaction *)job, part, false);
}

typedef struct {
  const CfRedaction *job;
  int *count;
} Counting;

static void count_rows(const void *data, const CfCpuPart *part) {
  const Counting *counting = data;
  g_atomic_int_add(counting->count, visit_rows(*counting->job, part, true));
}

static void average_cells(CfDevice *device, const CfRedaction *job) {
  cf_cpu_run(device, job->cell_count, 0, average, job);
}

static void smooth_cells(CfDevice *device, const CfRedaction *job) {
  cf_cpu_run(device, job->cell_count, 0, smooth_across, job);
  cf_cpu_run(device, job->cell_count, 0, smooth_down, job);
}

static void cover(CfDevice *device, const CfRedaction *job, const CfRegion *few) {
  CfRedaction whole = *job;
  whole.regions = few ? few : job->regions;
  cf_cpu_run(device, job->tiles.bottom - job->tiles.top, 2 * sizeof(int) * job->count, cover_rows,
             &whole);
}

static void count_covered(CfDevice *device, const CfRedaction *job, int *count) {
  cf_cpu_run(device, job->tiles.bottom - job->tiles.top, 2 * sizeof(int) * job->count, count_rows,
             &(Counting){job, count});
}

extern const struct CfMotionOperations cf_cpu_motion;

const CfRedactOperations cf_cpu_redact = {average_cells, smooth_cells, cover, count_covered,
                                          &cf_cpu_motion};
