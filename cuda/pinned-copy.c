#include "cuda/pinned-copy.h"

#include "core/parallel.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Waking a core takes long enough that it needs a good share, and a few fill the memory bus. */
enum { BYTES_PER_CORE = 1 << 20, MAX_CORES = 8 };

typedef struct {
  const CfFrame *src, *staged;
} Job;

/* Stores that bypass the cache spare reading the destination first. */
static void copy_row(uint8_t *to, const uint8_t *from, int bytes) {
  int done = 0;
#ifdef __SSE2__
  for (; done + CF_ROW_ALIGNMENT <= bytes; done += CF_ROW_ALIGNMENT)
    _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
#endif
  memcpy(to + done, from + done, bytes - done);
}

/* `begin` and `end` count rows of the first plane; the others go in proportion. */
static void copy_rows(const void *data, int begin, int end, int part G_GNUC_UNUSED) {
  const Job *job = data;
  const int height = job->src->planes[0].height;
  for (int i = 0; i < job->src->n_planes; i++) {
    const CfPlane *plane = &job->src->planes[i];
    for (int y = begin * plane->height / height; y < end * plane->height / height; y++)
      copy_row(cf_row(&job->staged->planes[i], y), cf_row(plane, y), cf_row_bytes(plane));
  }
#ifdef __SSE2__
  _mm_sfence();
#endif
}

void cf_copy_to_pinned(const CfFrame *src, const CfFrame *staged) {
  const size_t worthwhile = cf_plane_bytes(&staged->planes[0]) / BYTES_PER_CORE + 1;
  cf_parallel_for(src->planes[0].height, cf_parallel_parts((int)MIN(worthwhile, MAX_CORES)),
                  copy_rows, &(Job){src, staged});
}
