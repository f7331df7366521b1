/* Removes small islands from a disparity map, by flooding each surface in turn. */
#include "cpu/stereo/operations.h"

typedef struct {
  uint16_t x, y;
} Point;

/* Lists the surface that holds `start` in `surface`, marks it seen, and returns its size. */
static size_t flood(const CfDevice *device, const CfPlane *map, Point start, bool *seen,
                    Point *surface) {
  size_t size = 0;
  surface[size++] = start;
  seen[(size_t)start.y * map->width + start.x] = true;
  for (size_t i = 0; i < size && !cf_device_is_interrupted(device); i++) {
    const Point from = surface[i];
    for (int side = 0; side < 4; side++) {
      const int x = from.x + cf_path_direction(side).dx;
      const int y = from.y + cf_path_direction(side).dy;
      if (x < 0 || x >= map->width || y < 0 || y >= map->height ||
          seen[(size_t)y * map->width + x] ||
          !cf_disparities_join(cf_u16_row(map, from.y)[from.x], cf_u16_row(map, y)[x]))
        continue;
      seen[(size_t)y * map->width + x] = true;
      surface[size++] = (Point){(uint16_t)x, (uint16_t)y};
    }
  }
  return size;
}

void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest) {
  const size_t pixels = (size_t)disparity->width * disparity->height;
  Point *surface = (Point *)cf_device_scratch(device, pixels * (sizeof(Point) + sizeof(bool)));
  if (!surface)
    return;
  bool *seen = (bool *)(surface + pixels);
  memset(seen, 0, pixels * sizeof *seen);
  for (int y = 0; y < disparity->height && cf_device_goes_on(device); y++) {
    for (int x = 0; x < disparity->width; x++) {
      if (seen[(size_t)y * disparity->width + x])
        continue;
      const size_t size =
          flood(device, disparity, (Point){(uint16_t)x, (uint16_t)y}, seen, surface);
      for (size_t i = 0; i < size && size <= (size_t)largest; i++)
        cf_u16_row(disparity, surface[i].y)[surface[i].x] = 0;
    }
  }
}
