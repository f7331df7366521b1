/* Removes small islands from a disparity map.
 *
 * Most pixels join one to their left or above, which has stayed, and so they stay. From any other,
 * its surface is flooded until it proves large. */
#include "cpu/stereo/operations.h"

typedef struct {
  uint16_t x, y;
} Point;

typedef enum { UNSEEN, FLOODED, STAYS } Mark;

typedef struct {
  const CfPlane *map;
  size_t largest;
  uint8_t *marks;
  Point *surface;
} Flood;

static uint8_t *mark_at(const Flood *flood, int x, int y) {
  return flood->marks + (size_t)y * flood->map->width + x;
}

static void settle_surface(const CfDevice *device, const Flood *flood, Point start) {
  const CfPlane *map = flood->map;
  size_t size = 0;
  bool stays = false;
  flood->surface[size++] = start;
  *mark_at(flood, start.x, start.y) = FLOODED;
  for (size_t i = 0; i < size && !stays && !cf_device_is_interrupted(device); i++) {
    const Point from = flood->surface[i];
    for (int side = 0; side < 4; side++) {
      const int x = from.x + cf_path_direction(side).dx;
      const int y = from.y + cf_path_direction(side).dy;
      if (x < 0 || x >= map->width || y < 0 || y >= map->height ||
          !cf_disparities_join(cf_u16_row(map, from.y)[from.x], cf_u16_row(map, y)[x]))
        continue;
      uint8_t *mark = mark_at(flood, x, y);
      stays |= *mark == STAYS;
      if (*mark == UNSEEN) {
        *mark = FLOODED;
        flood->surface[size++] = (Point){(uint16_t)x, (uint16_t)y};
      }
    }
    stays |= size > flood->largest;
  }
  for (const Point *point = flood->surface; point < flood->surface + size; point++) {
    *mark_at(flood, point->x, point->y) = STAYS;
    cf_u16_row(map, point->y)[point->x] *= stays;
  }
}

void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest,
                            CfOrder order G_GNUC_UNUSED) {
  const size_t pixels = (size_t)disparity->width * disparity->height;
  Point *surface = (Point *)cf_device_scratch(device, pixels * (sizeof(Point) + 1));
  if (!surface)
    return;
  const Flood flood = {disparity, largest, memset(surface + pixels, UNSEEN, pixels), surface};
  for (int y = 0; y < disparity->height && cf_device_goes_on(device); y++) {
    const uint16_t *row = cf_u16_row(disparity, y);
    const uint16_t *above = cf_u16_row(disparity, cf_max(y - 1, 0));
    uint8_t *marks = mark_at(&flood, 0, y);
    for (int x = 0; x < disparity->width; x++) {
      if (marks[x] == STAYS || row[x] == 0 || (y > 0 && cf_disparities_join(row[x], above[x])) ||
          (x > 0 && cf_disparities_join(row[x], row[x - 1])))
        marks[x] = STAYS;
      else
        settle_surface(device, &flood, (Point){(uint16_t)x, (uint16_t)y});
    }
  }
}
