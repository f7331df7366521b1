/* Removes small islands from a disparity map.
 *
 * Each core takes a band of rows. Most pixels join one to their left or above, and so share its
 * fate. From any other, its surface is flooded until it proves large, or meets an earlier pixel
 * that has stayed. What reaches a seam between two bands is settled afterwards. */
#include "core/parallel.h"
#include "cpu/stereo/operations.h"

typedef struct {
  uint16_t x, y;
} Point;

typedef enum { UNSEEN, FLOODED, STAYS, STAYS_AT_SEAM } Mark;

typedef struct {
  CfPlane map;
  size_t largest;
  int bands;
  uint8_t *marks;
  Point *surface;
  int top, bottom; /* the rows that a flood keeps between */
  Mark stays;
} Flood;

static uint8_t *mark_at(const Flood *flood, int x, int y) {
  return flood->marks + (size_t)y * flood->map.width + x;
}

static int seam(const Flood *flood, int band) {
  return band * flood->map.height / flood->bands;
}

/* A surface that reaches a pixel before `undecided` stays. */
static void settle_surface(const CfDevice *device, const Flood *flood, Point start,
                           const uint8_t *undecided) {
  const CfPlane *map = &flood->map;
  size_t size = 0;
  bool stays = false;
  flood->surface[size++] = start;
  *mark_at(flood, start.x, start.y) = FLOODED;
  for (size_t i = 0; i < size && !stays && !cf_device_is_interrupted(device); i++) {
    const Point from = flood->surface[i];
    for (int side = 0; side < 4; side++) {
      const int x = from.x + cf_path_direction(side).dx;
      const int y = from.y + cf_path_direction(side).dy;
      if (y < flood->top || y >= flood->bottom) {
        stays |= y >= 0 && y < map->height;
      } else if (x >= 0 && x < map->width &&
                 cf_disparities_join(cf_u16_row(map, from.y)[from.x], cf_u16_row(map, y)[x])) {
        uint8_t *mark = mark_at(flood, x, y);
        if (*mark == flood->stays || mark < undecided) {
          stays = true;
        } else if (*mark != FLOODED) {
          *mark = FLOODED;
          flood->surface[size++] = (Point){(uint16_t)x, (uint16_t)y};
        }
      }
    }
    stays |= size > flood->largest;
  }
  for (const Point *point = flood->surface; point < flood->surface + size; point++) {
    *mark_at(flood, point->x, point->y) = flood->stays;
    cf_u16_row(map, point->y)[point->x] *= stays;
  }
}

CF_VECTORISED static void find_starts(const Flood *flood, int y, uint8_t *restrict starts) {
  const bool is_first = y == flood->top;
  const uint16_t *row = cf_u16_row(&flood->map, y), *above = cf_u16_row(&flood->map, y - !is_first);
  const int width = flood->map.width;
  for (int x = 0; x < width; x++)
    starts[x] = (row[x] != 0) & (is_first | !cf_disparities_join(row[x], above[x]));
  for (int x = 1; x < width; x++)
    starts[x] &= !cf_disparities_join(row[x], row[x - 1]);
}

static void settle_band(const void *data, const CfCpuPart *part) {
  Flood flood = *(const Flood *)data;
  const size_t width = flood.map.width;
  uint8_t *starts = part->scratch;
  flood.top = seam(&flood, part->begin);
  flood.bottom = seam(&flood, part->end);
  flood.surface += flood.top * width;
  memset(mark_at(&flood, 0, flood.top), UNSEEN, (flood.bottom - flood.top) * width);
  for (int y = flood.top; y < flood.bottom && cf_cpu_has(part, part->begin); y++) {
    find_starts(&flood, y, starts);
    for (const uint8_t *at = starts; (at = memchr(at, true, starts + width - at)); at++) {
      const Point start = {(uint16_t)(at - starts), (uint16_t)y};
      if (*mark_at(&flood, start.x, y) == UNSEEN)
        settle_surface(part->device, &flood, start, mark_at(&flood, start.x, y));
    }
  }
}

void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest,
                            CfOrder order G_GNUC_UNUSED) {
  const size_t pixels = (size_t)disparity->width * disparity->height;
  Point *surface = (Point *)cf_device_scratch(device, pixels * (sizeof(Point) + 1));
  if (!surface)
    return;
  Flood flood = {*disparity,
                 largest,
                 cf_parallel_parts(disparity->height),
                 (uint8_t *)(surface + pixels),
                 surface,
                 0,
                 disparity->height,
                 STAYS};
  cf_cpu_run(device, flood.bands, disparity->width, settle_band, &flood);
  flood.stays = STAYS_AT_SEAM;
  for (int band = 1; band < flood.bands && cf_device_goes_on(device); band++)
    for (int y = seam(&flood, band) - 1; y <= seam(&flood, band); y++)
      for (int x = 0; x < disparity->width; x++)
        if (cf_u16_row(disparity, y)[x] != 0 && *mark_at(&flood, x, y) != STAYS_AT_SEAM)
          settle_surface(device, &flood, (Point){(uint16_t)x, (uint16_t)y}, flood.marks);
}
