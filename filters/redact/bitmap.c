#include "filters/redact/bitmap.h"

#include <stdlib.h>

static CfBox fill(const CfBitmap *bitmap, CfBox box) {
  const CfBox whole = bitmap->box;
  box = cf_box_within(box, whole);
  for (int y = box.top; y < box.bottom && box.right > box.left && bitmap->shares; y++)
    memset(bitmap->shares + (size_t)(y - whole.top) * (whole.right - whole.left) +
               (box.left - whole.left),
           CF_WHOLE, box.right - box.left);
  return box;
}

typedef struct {
  double x;
  int turn;
} Crossing;

static int compare_crossings(const void *a, const void *b) {
  return (((const Crossing *)a)->x > ((const Crossing *)b)->x) -
         (((const Crossing *)a)->x < ((const Crossing *)b)->x);
}

static double edge_x(const double *from, const double *to, double y) {
  return from[0] + (to[0] - from[0]) * (y - from[1]) / (to[1] - from[1]);
}

/* Covers the row's pixels that the outline crosses, and those whose centres lie inside it. */
void cf_bitmap_add_polygon(const CfBitmap *bitmap, const double *corners, int count) {
  g_autofree Crossing *crossings = g_new(Crossing, count);
  for (int y = bitmap->box.top; y < bitmap->box.bottom; y++) {
    int found = 0;
    for (int i = 0; i < count; i++) {
      const double *from = corners + 2 * i;
      const double *to = corners + 2 * ((i + 1) % count);
      const double top = fmax(fmin(from[1], to[1]), y);
      const double bottom = fmin(fmax(from[1], to[1]), y + 1);
      if (top > y + 1 - CF_HAIR || bottom < y + CF_HAIR)
        continue;
      const double a = from[1] == to[1] ? from[0] : edge_x(from, to, top);
      const double b = from[1] == to[1] ? to[0] : edge_x(from, to, bottom);
      fill(bitmap, (CfBox){cf_first_touched(fmin(a, b)), y, cf_end_touched(fmax(a, b)), y + 1});
      if ((from[1] <= y + 0.5) != (to[1] <= y + 0.5))
        crossings[found++] = (Crossing){edge_x(from, to, y + 0.5), to[1] > from[1] ? 1 : -1};
    }
    qsort(crossings, found, sizeof *crossings, compare_crossings);
    for (int i = 0, winding = 0; i + 1 < found; i++) {
      winding += crossings[i].turn;
      if (winding != 0)
        fill(bitmap, (CfBox){cf_first_touched(crossings[i].x), y,
                             cf_end_touched(crossings[i + 1].x), y + 1});
    }
  }
}

CfBox cf_bitmap_add_mask(const CfBitmap *bitmap, const CfDetection *masked) {
  const uint8_t *row = g_bytes_get_data(masked->mask, NULL);
  const double across = masked->width / masked->mask_width;
  const double down = masked->height / masked->mask_height;
  CfBox drawn = {0};
  for (int y = 0; y < masked->mask_height; y++, row += masked->mask_width) {
    for (int x = 0; x < masked->mask_width; x++) {
      const int first = x;
      while (x < masked->mask_width && row[x])
        x++;
      if (x > first)
        drawn = cf_box_union(
            drawn, fill(bitmap, cf_box_touched(masked->x + first * across - masked->doubt_x,
                                               masked->y + y * down - masked->doubt_y,
                                               (x - first) * across + 2 * masked->doubt_x,
                                               down + 2 * masked->doubt_y)));
    }
  }
  return drawn;
}

/* Distances are by steps of 5 along the axes and 7 along the diagonals (Borgefors 1986). */
bool cf_bitmap_feather(const CfBitmap *bitmap, int feather, bool inverts) {
  enum { STRAIGHT = 5, DIAGONAL = 7, FAR = UINT16_MAX - DIAGONAL };
  const int width = bitmap->box.right - bitmap->box.left;
  const int height = bitmap->box.bottom - bitmap->box.top;
  if (feather == 0)
    return true;
  const ptrdiff_t pitch = width + 2;
  g_autofree uint16_t *distances = g_try_new(uint16_t, pitch * (height + 2));
  if (!distances)
    return false;
  for (ptrdiff_t i = 0; i < pitch * (height + 2); i++)
    distances[i] = FAR;
  for (ptrdiff_t way = 1; way >= -1; way -= 2) {
    for (int j = 0; j < height; j++) {
      for (int i = 0; i < width; i++) {
        const int x = way > 0 ? i : width - 1 - i;
        const ptrdiff_t y = way > 0 ? j : height - 1 - j;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there is a margin all around. */
        uint16_t *own = &distances[(y + 1) * pitch + x + 1];
        uint8_t *share = &bitmap->shares[y * width + x];
        const uint16_t *behind = own - way * pitch;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there is a margin all around. */
        const int through =
            cf_min(cf_min(own[-way], *behind) + STRAIGHT, cf_min(behind[-1], behind[1]) + DIAGONAL);
        *own = (uint16_t)((*share != 0) != inverts ? 0 : cf_min(*own, through));
        if (way < 0)
          *share = (uint8_t)cf_feathered(*share != 0, (float)*own / STRAIGHT, feather, inverts);
      }
    }
  }
  return true;
}
