/* A float HDR picture through libcudafilters: a lamp 60,000 times brighter than its surroundings.
 *
 *   cc float-flare.c $(pkg-config --cflags --libs cudafilters) */
#include <cudafilters.h>
#include <stdio.h>

enum { WIDTH = 320, HEIGHT = 180 };

static float night[HEIGHT][WIDTH][3], flared[HEIGHT][WIDTH][3];

int main(void) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      for (int c = 0; c < 3; c++)
        night[y][x][c] = x == 100 && y == 60 ? 600.0F : 0.01F;
  const CudaFiltersImage in = {&night[0][0][0], 0, WIDTH, HEIGHT, 3, CUDAFILTERS_MEMORY_HOST};
  const CudaFiltersImage out = {&flared[0][0][0], 0, WIDTH, HEIGHT, 3, CUDAFILTERS_MEMORY_HOST};

  CudaFilters *flare = NULL;
  const int failed = cudafilters_open(&flare, "flare", CUDAFILTERS_BACKEND_AUTO) ||
                     cudafilters_set_text(flare, "kernel", "star") ||
                     cudafilters_set(flare, "angle", 0) || cudafilters_run(flare, &in, &out);
  if (failed)
    (void)fprintf(stderr, "%s\n", cudafilters_last_error());
  else
    printf("20 pixels from the lamp: %.2f on a spike, %.2f between two\n", flared[60][120][1],
           flared[80][100][1]);
  cudafilters_close(flare);
  return failed;
}
