/* How much of a pixel the regions cover, and with what.
 *
 * A mosaic is a grid of the means of a region's cells. A blur is a finer such grid, smoothed and
 * interpolated, so its cost does not grow with its width. Both look only at what they hide. */
#pragma once

#include "core/plane.h"

typedef enum { CF_REDACT_SOLID, CF_REDACT_PIXELATE, CF_REDACT_BLUR } CfRedactMethod;

/* From (left, top) to just before (right, bottom). */
typedef struct {
  int left, top, right, bottom;
} CfBox;

typedef enum { CF_REGION_BOX, CF_REGION_ELLIPSE, CF_REGION_BITMAP } CfRegionKind;

typedef struct {
  CfRegionKind kind;
  CfBox box;             /* the shape; what an ellipse encloses; or where a bitmap lies */
  const uint8_t *bitmap; /* of cf_region_share(), row by row */
  CfBox area;            /* the part of the frame that it touches, and that its grid is of */
  int cell;              /* the side of the grid's cells */
  int across, down, first_cell;
  float per_pixel; /* 1 / cell */
  float sigma;     /* in cells */
} CfRegion;

enum { CF_TILE = 64, CF_WHOLE = 255, CF_FEW_REGIONS = 32 };

/* The regions that may reach a tile of the frame. */
typedef struct {
  const int *indices; /* NULL for all */
  int count;
  bool are_in_order;
} CfMembers;

typedef struct __attribute__((aligned(16))) {
  float at[4]; /* for each component */
} CfCell;

/* All pointers are the device's. */
typedef struct {
  int components;
  CfPlane planes[4]; /* each with its data at its channel */
  CfShift shifts[4];
  bool interlaced;

  CfRedactMethod method;
  CfCell color;
  int feather;
  bool inverts; /* Then region 0 is the whole frame, and the others are holes in it. */

  const CfRegion *regions; /* the coarsest first */
  int count;
  int gridded;      /* the count of those with a grid, which come first */
  CfBox tiles;      /* those that may have work */
  CfCell *cells[2]; /* the grids, and room to smooth them */
  int cell_count, largest_cell;
} CfRedaction;

CF_FORMULA bool cf_box_holds(CfBox box, int x, int y) {
  return x >= box.left && x < box.right && y >= box.top && y < box.bottom;
}

CF_FORMULA bool cf_region_reaches(const CfRedaction *job, CfBox area, CfBox tiles) {
  const int reach = job->inverts ? 0 : job->feather;
  return area.left - reach < tiles.right * CF_TILE && area.right + reach > tiles.left * CF_TILE &&
         area.top - reach < tiles.bottom * CF_TILE && area.bottom + reach > tiles.top * CF_TILE;
}

/* `steps` is the distance to the nearest pixel across the shape's edge. The soft edge lies on the
 * side that is not to be hidden. */
CF_FORMULA int cf_feathered(bool is_inside, float steps, int feather, bool inverts) {
  if (is_inside != inverts || steps >= (float)(feather + 1))
    return is_inside ? CF_WHOLE : 0;
  const int far = (int)(steps * CF_WHOLE / (float)(feather + 1));
  return is_inside ? far : CF_WHOLE - far;
}

/* The ellipse goes through its box's corners. Lengths here are doubled, which makes them whole. */
CF_FORMULA int cf_ellipse_share(const CfRedaction *job, CfBox box, int x, int y) {
  const double width = box.right - box.left;
  const double height = box.bottom - box.top;
  const double across = cf_max(cf_abs(2 * x + 1 - box.left - box.right) - 1, 0) * height;
  const double down = cf_max(cf_abs(2 * y + 1 - box.top - box.bottom) - 1, 0) * width;
  const double edge = 2 * width * width * height * height;
  const bool is_inside = across * across + down * down < edge;
  if (job->feather == 0 || across + down == 0)
    return is_inside ? CF_WHOLE : 0;
  /* To first order: how far the radius is from 1, over its gradient. */
  const float radius = sqrtf((float)((across * across + down * down) / edge));
  const float slope = 2 * hypotf((float)(across * height / edge), (float)(down * width / edge));
  return cf_feathered(is_inside, 1 + fabsf(radius - 1) * radius / slope, job->feather,
                      job->inverts);
}

/* How far the pixel counts as the region's, up to CF_WHOLE. */
CF_FORMULA int cf_region_share(const CfRedaction *job, const CfRegion *region, int x, int y) {
  const CfBox box = region->box;
  if (region->kind == CF_REGION_ELLIPSE)
    return cf_ellipse_share(job, box, x, y);
  const bool is_inside = cf_box_holds(box, x, y);
  if (region->kind == CF_REGION_BITMAP)
    return is_inside ? region->bitmap[(y - box.top) * (box.right - box.left) + x - box.left] : 0;
  if (job->feather == 0)
    return is_inside ? CF_WHOLE : 0;
  const int across = cf_max(box.left - x, x + 1 - box.right);
  const int down = cf_max(box.top - y, y + 1 - box.bottom);
  const float steps = is_inside ? (float)(1 - cf_max(across, down))
                                : hypotf((float)cf_max(across, 0), (float)cf_max(down, 0));
  return cf_feathered(is_inside, steps, job->feather, job->inverts);
}

CF_FORMULA const CfRegion *cf_region_of_cell(const CfRedaction *job, int cell) {
  int first = 0;
  for (int end = job->gridded; end - first > 1;) {
    const int middle = (first + end) / 2;
    const bool is_later = job->regions[middle].first_cell <= cell;
    first = is_later ? middle : first;
    end = is_later ? end : middle;
  }
  return &job->regions[first];
}

CF_FORMULA CfBox cf_cell_box(const CfRedaction *job, int cell) {
  const CfRegion *region = cf_region_of_cell(job, cell);
  const int across = region->across;
  const int left = region->area.left + (cell - region->first_cell) % across * region->cell;
  const int top = region->area.top + (cell - region->first_cell) / across * region->cell;
  const CfBox box = {left, top, cf_min(left + region->cell, region->area.right),
                     cf_min(top + region->cell, region->area.bottom)};
  return box;
}

/* The samples that a box of pixels touches. */
CF_FORMULA CfBox cf_box_in_plane(CfBox box, CfShift shift) {
  const CfBox samples = {box.left >> shift.x, box.top >> shift.y, ((box.right - 1) >> shift.x) + 1,
                         ((box.bottom - 1) >> shift.y) + 1};
  return samples;
}

/* Smooths the grids along one axis: across into cells[1], or down and back. */
CF_FORMULA void cf_smooth_cell(const CfRedaction *job, int cell, bool down) {
  const CfRegion *region = cf_region_of_cell(job, cell);
  const int across = region->across;
  const int own =
      down ? (cell - region->first_cell) / across : (cell - region->first_cell) % across;
  const int reach = (int)ceilf(3 * region->sigma);
  const int last = cf_min(own + reach, (down ? region->down : across) - 1);
  CfCell sum = {{0}};
  float total = 0.0F;
  for (int i = cf_max(own - reach, 0) - own; i <= last - own; i++) {
    const float weight = expf(-0.5F * (float)(i * i) / (region->sigma * region->sigma));
    const CfCell other = job->cells[down][cell + i * (down ? across : 1)];
    for (int c = 0; c < 4; c++)
      sum.at[c] += weight * other.at[c];
    total += weight;
  }
  for (int c = 0; c < 4; c++)
    sum.at[c] /= total;
  job->cells[!down][cell] = sum;
}

CF_FORMULA CfCell cf_fill_at(const CfRedaction *job, const CfRegion *region, int x, int y) {
  if (job->method == CF_REDACT_SOLID)
    return job->color;
  const CfBox area = region->area;
  const int last_column = region->across - 1;
  const int last_row = region->down - 1;
  const CfCell *grid = job->cells[0] + region->first_cell;
  /* The pixel's centre, in cells. */
  const float u =
      ((float)(cf_clamp(x, area.left, area.right - 1) - area.left) + 0.5F) * region->per_pixel;
  const float v =
      ((float)(cf_clamp(y, area.top, area.bottom - 1) - area.top) + 0.5F) * region->per_pixel;
  if (job->method == CF_REDACT_PIXELATE)
    return grid[(int)v * region->across + (int)u];

  const int left = (int)(u - 0.5F);
  const int top = (int)(v - 0.5F);
  const float rightward = cf_maxf(u - 0.5F - (float)left, 0.0F);
  const float downward = cf_maxf(v - 0.5F - (float)top, 0.0F);
  CfCell fill = {{0}};
  CF_UNROLL
  for (int i = 0; i < 4; i++) {
    const CfCell corner =
        grid[cf_min(top + i / 2, last_row) * region->across + cf_min(left + i % 2, last_column)];
    for (int c = 0; c < 4; c++)
      fill.at[c] +=
          corner.at[c] * (i % 2 ? rightward : 1 - rightward) * (i / 2 ? downward : 1 - downward);
  }
  return fill;
}

/* Of the four pixels of a quad. */
typedef struct {
  int shares[4];
  int owners[4]; /* the regions that cover them most */
} CfCover;

CF_FORMULA CfCover cf_cover_of(const CfRedaction *job, CfMembers members, int left, int top,
                               int apart) {
  CfCover cover = {{0}, {0}};
  int least = 0;
  for (int n = 0; n < members.count && !(members.are_in_order && least == CF_WHOLE); n++) {
    const int member = members.indices ? members.indices[n] : n + job->inverts;
    const CfRegion region = job->regions[member];
    least = CF_WHOLE;
    CF_UNROLL
    for (int i = 0; i < 4; i++) {
      const int share = cf_region_share(job, &region, left + i % 2, top + i / 2 * apart);
      const bool is_better = share - (member > cover.owners[i]) >= cover.shares[i];
      cover.owners[i] = is_better && !job->inverts ? member : cover.owners[i];
      cover.shares[i] = cf_max(share, cover.shares[i]);
      least = cf_min(cover.shares[i], least);
    }
  }
  CF_UNROLL
  for (int i = 0; i < 4; i++) {
    const bool exists =
        left + i % 2 < job->planes[0].width && top + i / 2 * apart < job->planes[0].height;
    cover.shares[i] = !exists ? 0 : job->inverts ? CF_WHOLE - cover.shares[i] : cover.shares[i];
  }
  return cover;
}

CF_FORMULA int cf_hidden_in_quad(const CfRedaction *job, CfMembers members, int u, int v) {
  const CfCover cover = cf_cover_of(job, members, 2 * u, 2 * v, 1);
  int count = 0;
  for (int i = 0; i < 4; i++)
    count += cover.shares[i] == CF_WHOLE;
  return count;
}

CF_FORMULA void cf_cover_sample(const CfRedaction *job, const CfPlane *plane, int x, int y,
                                int share, float fill) {
  if (share == 0 || y >= plane->height)
    return;
  uint8_t *row = cf_row(plane, y);
  if (job->feather > 0 && share < CF_WHOLE)
    fill +=
        (cf_read(plane, row, x * plane->channels) - fill) * (float)(CF_WHOLE - share) / CF_WHOLE;
  cf_write(plane, row, x * plane->channels, fill);
}

/* A quad is the 2x2 pixels, of one field, that would share a sample of 4:2:0. That takes the cover
 * of the one that has most. */
CF_FORMULA void cf_cover_quad(const CfRedaction *job, CfMembers members, int u, int v) {
  const int top = job->interlaced ? 2 * v - v % 2 : 2 * v;
  const int apart = job->interlaced ? 2 : 1;
  const CfCover cover = cf_cover_of(job, members, 2 * u, top, apart);
  if ((cover.shares[0] | cover.shares[1] | cover.shares[2] | cover.shares[3]) == 0)
    return;
  CfCell fills[4];
  CF_UNROLL
  for (int i = 0; i < 4; i++)
    fills[i] = cf_fill_at(job, &job->regions[cover.owners[i]], 2 * u + i % 2, top + i / 2 * apart);
  CF_UNROLL
  for (int c = 0; c < 4; c++) {
    const CfShift shift = job->shifts[c];
    int share = 0;
    float fill = 0.0F;
    if (c >= job->components)
      break;
    CF_UNROLL
    for (int i = 0; i < 4; i++) {
      fill = cover.shares[i] > share ? fills[i].at[c] : fill;
      share = cf_max(cover.shares[i], share);
      if ((shift.x && i % 2 == 0) || (shift.y && i < 3))
        continue;
      cf_cover_sample(job, &job->planes[c], shift.x ? u : 2 * u + i % 2,
                      shift.y ? v : top + i / 2 * apart, share, fill);
      share = 0;
    }
  }
}
