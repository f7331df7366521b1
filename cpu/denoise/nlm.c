/* Non-local means, a tile and an offset at a time, so that patches share their sums and all the
 * data stays in cache. */
#include "cpu/denoise/operations.h"

enum {
  WIDTH = 128,
  HEIGHT = 48,
  MARGIN = CF_MAX_SEARCH_RADIUS + CF_MAX_PATCH_RADIUS,
  PITCH = 192,
  PATCH_SPAN = WIDTH + 16, /* columns of squared differences: whole vectors */
};

typedef float Tile[HEIGHT + 2 * MARGIN][PITCH];

typedef struct {
  Tile centre[3], other[3];
  float squares[HEIGHT + 2 * CF_MAX_PATCH_RADIUS][PATCH_SPAN];
  float sums[3][HEIGHT][WIDTH], weights[HEIGHT][WIDTH];
  float slopes[HEIGHT / CF_BLOCK][WIDTH];
} Workspace;

typedef struct {
  CfChannels channels;
  CfNlmJob nlm;
  CfNlmWeights weights;
  int together; /* channels that share weights */
} Job;

typedef struct {
  int x, y, height, channel;
} Place;

static void load_tiles(const Job *job, Place place, int frame, Tile *tiles) {
  const int reach = job->nlm.search.y + job->nlm.patch.y;
  for (int c = 0; c < job->together; c++) {
    const CfPlane plane = cf_stack_plane(&job->channels.src[place.channel + c], frame);
    for (int y = -reach; y < place.height + reach; y++)
      for (int x = 0; x < PITCH; x++)
        tiles[c][MARGIN + y][x] =
            cf_read(&plane, cf_nearest_row(&plane, place.y + y),
                    cf_clamp(place.x - MARGIN + x, 0, plane.width - 1) * plane.channels);
  }
}

/* For -126 and up to 0, within 3e-6. Unlike exp2f(), it vectorises. */
CF_FORMULA float fast_exp2(float x) {
  const float rounder = 0x1.8p23F;
  const union {
    float number;
    uint32_t bits;
  } whole = {x + rounder};
  const float t = (x - (whole.number - rounder)) * 0.69314718F;
  const float series = 1.0F + t * (1.0F + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24 + t / 120))));
  const union {
    uint32_t bits;
    float number;
  } power = {(whole.bits + 127) << 23};
  return series * power.number;
}

CF_FORMULA void sum_fixed_taps(float *restrict out, const float *in, ptrdiff_t step, int count,
                               int radius) {
  for (int i = 0; i < count; i++) {
    float sum = in[i];
#pragma GCC unroll 14
    for (int tap = 1; tap <= 2 * radius; tap++)
      sum += in[i + tap * step];
    out[i] = sum;
  }
}

/* The loop only vectorises for a constant radius. */
CF_FORMULA void sum_taps(float *restrict out, const float *in, ptrdiff_t step, int count,
                         int radius) {
#pragma GCC unroll 8
  for (int constant = 0; constant <= CF_MAX_PATCH_RADIUS; constant++)
    if (radius == constant)
      sum_fixed_taps(out, in, step, count, constant);
}

CF_VECTORISED_512 static void add_offset(const Job *job, Workspace *restrict work, int height,
                                         int dx, int dy) {
  const CfRadius patch = job->nlm.patch;
  for (int y = 0; y < height + 2 * patch.y; y++) {
    float *restrict squares = work->squares[y];
    for (int c = 0; c < job->together; c++) {
      const float *centre = &work->centre[c][MARGIN - patch.y + y][MARGIN - patch.x];
      const float *other = &work->other[c][MARGIN - patch.y + y + dy][MARGIN - patch.x + dx];
      for (int x = 0; x < PATCH_SPAN; x++)
        squares[x] = (c > 0 ? squares[x] : 0.0F) + (centre[x] - other[x]) * (centre[x] - other[x]);
    }
  }

  /* Weights stop at 2^-60, far above the denormals that would slow everything down. */
  const float least_exponent = -60.0F;
  const CfNlmWeights law = job->weights;
  const float penalty = law.falloff * (float)(dx * dx + dy * dy);
  for (int y = 0; y < height; y++) {
    float columns[PATCH_SPAN];
    float weights[WIDTH];
    sum_taps(columns, work->squares[y], PATCH_SPAN, PATCH_SPAN, patch.y);
    sum_taps(weights, columns, 1, WIDTH, patch.x);
    for (int x = 0; x < WIDTH; x++) {
      const float exponent =
          cf_clampf(law.bias - work->slopes[y / CF_BLOCK][x] * weights[x], least_exponent, 0.0F);
      weights[x] = fast_exp2(exponent - penalty);
      work->weights[y][x] += weights[x];
    }
    for (int c = 0; c < job->together; c++)
      for (int x = 0; x < WIDTH; x++)
        work->sums[c][y][x] += weights[x] * work->other[c][MARGIN + y + dy][MARGIN + x + dx];
  }
}

static void denoise_tile(const Job *job, Place place, const CfCpuPart *part) {
  Workspace *work = part->scratch;
  const CfRadius search = job->nlm.search;
  memset(work->sums, 0, sizeof work->sums);
  memset(work->weights, 0, sizeof work->weights);
  for (int y = 0; y < HEIGHT; y += CF_BLOCK)
    for (int x = 0; x < WIDTH; x++)
      work->slopes[y / CF_BLOCK][x] =
          cf_nlm_slope(&job->nlm, job->weights, place.x + x, place.y + y);
  load_tiles(job, place, job->channels.src->current, work->centre);
  for (int frame = 0; frame < job->channels.src->count && !cf_device_is_interrupted(part->device);
       frame++) {
    if (cf_nlm_leaves_out(&job->nlm, job->channels.src, frame))
      continue;
    load_tiles(job, place, frame, work->other);
    for (int dy = -search.y; dy <= search.y; dy++)
      for (int dx = -search.x; dx <= search.x; dx++)
        add_offset(job, work, place.height, dx, dy);
  }

  for (int c = 0; c < job->together; c++) {
    const CfPlane *dst = &job->channels.dst[place.channel + c];
    for (int y = 0; y < place.height; y++)
      for (int x = 0; x < cf_min(WIDTH, dst->width - place.x); x++)
        cf_write(dst, cf_row(dst, place.y + y), (place.x + x) * dst->channels,
                 work->sums[c][y][x] / work->weights[y][x]);
  }
}

static void denoise_tiles(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int across = cf_ceil_div(job->channels.dst->width, WIDTH);
  for (int tile = part->begin; cf_cpu_has(part, tile); tile++) {
    const int y = tile / across * HEIGHT;
    for (int channel = 0; channel < job->channels.count; channel += job->together)
      denoise_tile(
          job,
          (Place){tile % across * WIDTH, y, cf_min(HEIGHT, job->channels.dst->height - y), channel},
          part);
  }
}

void cf_cpu_nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job) {
  const CfPlane *dst = channels->dst;
  cf_device_chose(device, "shared patch sums");
  cf_cpu_run(device, cf_ceil_div(dst->width, WIDTH) * cf_ceil_div(dst->height, HEIGHT),
             sizeof(Workspace), denoise_tiles,
             &(Job){*channels, *job, cf_nlm_weights(job, dst), job->joint ? 3 : 1});
}
