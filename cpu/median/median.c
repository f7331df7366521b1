/* Selection from windows.
 *
 * 8-bit windows keep a histogram for each column (Perreault and Hébert 2007), so their cost does
 * not grow with the radius. Deep samples would need too many bins for that: they slide one
 * histogram along the row (Huang 1979). In time alone, windows share nothing, and each answer is
 * found bit by bit, many pixels at once. */
#include "cpu/median/selection.h"

#include <string.h>

enum {
  DIGIT = 16,        /* bins in each level of a column histogram */
  STRIP_WIDTH = 512, /* keeps the column histograms in cache */
  BLOCK_BITS = 6,    /* the sliding histogram also counts blocks of bins, to skip them */
  BLOCK = 1 << BLOCK_BITS,
};

typedef struct {
  uint16_t coarse[DIGIT];
  uint16_t fine[DIGIT][DIGIT];
} Column;

typedef struct {
  int x, width, channel;
  Column *columns; /* from x - radius on */
} Strip;

static void count_row(const CfSelection *job, const Strip *strip, int y, int change) {
  const int last = job->dst.width - 1;
  const int channels = job->dst.channels;
  const int first = strip->x - job->radius.x;
  const int count = strip->width + 2 * job->radius.x;
  for (int frame = 0; frame < job->src.count; frame++) {
    const uint8_t *row =
        cf_nearest_row(&job->src.plane, y) + cf_stack_offset(&job->src, frame) + strip->channel;
    for (int i = 0; i < count; i++) {
      const int code = row[(ptrdiff_t)cf_clamp(first + i, 0, last) * channels];
      strip->columns[i].coarse[code / DIGIT] += change;
      strip->columns[i].fine[code / DIGIT][code % DIGIT] += change;
    }
  }
}

static inline void add_bins(int *restrict sums, const uint16_t *bins, int sign) {
#pragma GCC unroll 1
  for (int i = 0; i < DIGIT; i++)
    sums[i] += sign * bins[i];
}

/* The bin that holds sample `*rank`, which becomes the rank within that bin. */
static inline int find_bin(const int *bins, int *rank) {
  int bin = 0;
  for (; *rank >= bins[bin]; bin++)
    *rank -= bins[bin];
  return bin;
}

CF_VECTORISED static void select_strip_row(const CfSelection *job, const Strip *strip, int y) {
  const Column *columns = strip->columns;
  const int size = 2 * job->radius.x + 1;
  const ptrdiff_t channels = job->dst.channels;
  uint8_t *out = cf_row(&job->dst, y) + strip->x * channels + strip->channel;
  int coarse[DIGIT] = {0};
  int fine[DIGIT][DIGIT];
  int fine_at[DIGIT]; /* a fine level is only brought up to date when it is needed */
  for (int i = 0; i < DIGIT; i++)
    fine_at[i] = -size;
  for (int i = 0; i < size - 1; i++)
    add_bins(coarse, columns[i].coarse, 1);

  for (int x = 0; x < strip->width; x++) {
    add_bins(coarse, columns[x + size - 1].coarse, 1);
    int rank = job->rank;
    const int high = find_bin(coarse, &rank);
    if (2 * (x - fine_at[high]) > size) {
      memset(fine[high], 0, sizeof fine[high]);
      for (int i = x; i < x + size; i++)
        add_bins(fine[high], columns[i].fine[high], 1);
    } else {
      for (int i = fine_at[high]; i < x; i++) {
        add_bins(fine[high], columns[i + size].fine[high], 1);
        add_bins(fine[high], columns[i].fine[high], -1);
      }
    }
    fine_at[high] = x;
    out[x * channels] = (uint8_t)(high * DIGIT + find_bin(fine[high], &rank));
    add_bins(coarse, columns[x].coarse, -1);
  }
}

static void select_by_columns(const void *data, const CfCpuPart *part) {
  const CfSelection *job = data;
  for (int channel = 0; channel < job->dst.channels; channel++) {
    for (int x = 0; x < job->dst.width && cf_cpu_has(part, part->begin); x += STRIP_WIDTH) {
      const Strip strip = {x, cf_min(STRIP_WIDTH, job->dst.width - x), channel, part->scratch};
      memset(part->scratch, 0, (strip.width + 2 * job->radius.x) * sizeof(Column));
      for (int y = part->begin - job->radius.y; y < part->begin + job->radius.y; y++)
        count_row(job, &strip, y, 1);
      for (int y = part->begin; cf_cpu_has(part, y); y++) {
        count_row(job, &strip, y + job->radius.y, 1);
        select_strip_row(job, &strip, y);
        count_row(job, &strip, y - job->radius.y, -1);
      }
    }
  }
}

typedef struct {
  const uint8_t **rows; /* all those of the window, in every frame */
  int n_rows;
  int *bins, *blocks;
  int pivot, below; /* the last result, and how many samples are less */
} Window;

static inline void count_column(Window *window, const CfPlane *plane, int x, int channel,
                                int change) {
  const int index = cf_clamp(x, 0, plane->width - 1) * plane->channels + channel;
  for (int i = 0; i < window->n_rows; i++) {
    const uint8_t *row = window->rows[i];
    const int code =
        plane->type == CF_U8 ? row[index] : cf_code(plane, ((const uint16_t *)row)[index]);
    window->bins[code] += change;
    window->blocks[code >> BLOCK_BITS] += change;
    window->below += code < window->pivot ? change : 0;
  }
}

static inline int move_pivot(Window *window, int rank) {
  int pivot = window->pivot;
  int below = window->below;
  while (below > rank) {
    if (pivot % BLOCK == 0 && below - window->blocks[pivot / BLOCK - 1] > rank) {
      pivot -= BLOCK;
      below -= window->blocks[pivot / BLOCK];
    } else {
      below -= window->bins[--pivot];
    }
  }
  while (below + window->bins[pivot] <= rank) {
    if (pivot % BLOCK == 0 && below + window->blocks[pivot / BLOCK] <= rank) {
      below += window->blocks[pivot / BLOCK];
      pivot += BLOCK;
    } else {
      below += window->bins[pivot++];
    }
  }
  window->below = below;
  return window->pivot = pivot;
}

static int window_rows(const CfSelection *job) {
  return (2 * job->radius.y + 1) * job->src.count;
}

static size_t histogram_bytes(const CfPlane *plane) {
  const size_t bins = (size_t)1 << plane->depth;
  return (bins + bins / BLOCK) * sizeof(int);
}

static void select_by_sliding(const void *data, const CfCpuPart *part) {
  const CfSelection *job = data;
  const CfPlane plane = job->src.plane;
  const CfRadius radius = job->radius;
  Window window = {.rows = part->scratch, .n_rows = window_rows(job)};
  window.bins = (int *)(window.rows + window.n_rows);
  window.blocks = window.bins + (1 << plane.depth);
  memset(window.bins, 0, histogram_bytes(&plane));

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int i = 0; i < window.n_rows; i++)
      window.rows[i] = cf_nearest_row(&plane, y - radius.y + i / job->src.count) +
                       cf_stack_offset(&job->src, i % job->src.count);
    for (int channel = 0; channel < plane.channels; channel++) {
      for (int x = -radius.x; x < radius.x; x++)
        count_column(&window, &plane, x, channel, 1);
      for (int x = 0; x < plane.width; x++) {
        if (cf_device_is_interrupted(part->device))
          return;
        count_column(&window, &plane, x + radius.x, channel, 1);
        cf_write(&job->dst, cf_row(&job->dst, y), x * plane.channels + channel,
                 (float)move_pivot(&window, job->rank));
        count_column(&window, &plane, x - radius.x, channel, -1);
      }
      for (int x = plane.width - radius.x; x < plane.width + radius.x; x++)
        count_column(&window, &plane, x, channel, -1);
    }
  }
}

CF_FORMULA void count_below(const CfPlane *plane, const uint8_t *row, int count,
                            const uint16_t *limits, uint16_t *restrict below) {
  for (int i = 0; i < count; i++) {
    const uint16_t stored = plane->type == CF_U8 ? row[i] : ((const uint16_t *)row)[i];
    below[i] += stored < limits[i];
  }
}

CF_VECTORISED static void select_in_time(const void *data, const CfCpuPart *part) {
  enum { RUN = 256 };
  const CfSelection job = *(const CfSelection *)data;
  const CfPlane *plane = &job.src.plane;
  const int bytes = cf_sample_bytes(plane->type);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int first = 0; first < cf_row_samples(plane); first += RUN) {
      const int count = cf_min(RUN, cf_row_samples(plane) - first);
      uint16_t results[RUN] = {0};
      for (int bit = 1 << (plane->depth - 1 + plane->shift); bit >> plane->shift; bit /= 2) {
        uint16_t below[RUN] = {0};
        for (int i = 0; i < RUN; i++)
          results[i] |= bit;
        for (int frame = 0; frame < job.src.count; frame++)
          count_below(plane, cf_row(plane, y) + cf_stack_offset(&job.src, frame) + first * bytes,
                      count, results, below);
        for (int i = 0; i < RUN; i++)
          results[i] ^= below[i] > job.rank ? bit : 0;
      }
      for (int i = 0; i < count; i++)
        cf_write(&job.dst, cf_row(&job.dst, y), first + i, (float)(results[i] >> plane->shift));
    }
  }
}

static void select_rank(CfDevice *device, const CfSelection *job, CfOrder order G_GNUC_UNUSED) {
  const CfPlane *dst = &job->dst;
  if (cf_has_network(job)) {
    cf_device_chose(device, "sorting network");
    cf_cpu_select_by_network(device, job);
  } else if (dst->type == CF_F32) {
    cf_cpu_select_floats(device, job);
  } else if (job->radius.x == 0) {
    cf_device_chose(device, "bitwise search");
    cf_cpu_run(device, dst->height, 0, select_in_time, job);
  } else if (dst->type == CF_U8) {
    cf_device_chose(device, "column histograms");
    cf_cpu_run(device, dst->height, (STRIP_WIDTH + 2 * job->radius.x) * sizeof(Column),
               select_by_columns, job);
  } else {
    cf_device_chose(device, "sliding histogram");
    cf_cpu_run(device, dst->height, window_rows(job) * sizeof(void *) + histogram_bytes(dst),
               select_by_sliding, job);
  }
}

static void replace_specks(CfDevice *device, const CfSpecks *job, CfOrder order) {
  select_rank(device, &job->medians, order);
  cf_cpu_keep_all_but_specks(device, job);
}

extern const struct CfMotionOperations cf_cpu_motion;
extern const struct CfArrayOperations cf_cpu_array;

const CfMedianOperations cf_cpu_median = {.select_rank = select_rank,
                                          .replace_specks = replace_specks,
                                          .remove_dust = cf_cpu_remove_dust,
                                          .motion = &cf_cpu_motion,
                                          .array = &cf_cpu_array};
