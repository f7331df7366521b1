/* The pyramid a row at a time, the search a cell at a time, and loops around the formulas. */
#include "filters/motion/motion.h"

#include "cpu/gather.h"

enum { WINDOW = CF_MOTION_WINDOW, SURROUNDED = WINDOW + 2, RUN = 64 };

typedef float HalfRow
    __attribute__((vector_size(WINDOW / 2 * sizeof(float)), aligned(4), may_alias));

CF_FORMULA void gather(const CfStack *stack, int frame, int x, int y, int width, int height,
                       float *restrict out) {
  memset(out, 0, sizeof *out * width * height);
  cf_gather_add(cf_stack_plane(stack, frame), 1.0F, x, y, width, height, out);
}

typedef struct {
  const CfStack *src, *dst;
  float factor;
} Halving;

CF_VECTORISED static void halve_rows(const void *data, const CfCpuPart *part) {
  const Halving *job = data;
  for (int item = part->begin; cf_cpu_has(part, item); item++) {
    const int frame = item / job->dst->plane.height;
    const int y = item % job->dst->plane.height;
    const CfPlane dst = cf_stack_plane(job->dst, frame);
    for (int x = 0; x < dst.width; x += RUN) {
      const int count = cf_min(RUN, dst.width - x);
      float rows[4 * RUN];
      gather(job->src, frame, 2 * x, 2 * y, 2 * count, 2, rows);
      const float *lower = rows + 2 * count;
      for (int i = 0; i < count; i++)
        cf_float_row(&dst, y)[x + i] =
            job->factor * ((rows[2 * i] + rows[2 * i + 1]) + (lower[2 * i] + lower[2 * i + 1]));
    }
  }
}

static void build_pyramid(CfDevice *device, const CfPyramid *pyramid) {
  for (const CfStack *src = pyramid->levels; src + 1 < pyramid->levels + pyramid->count; src++)
    cf_cpu_run(device, src->count * src[1].plane.height, 0, halve_rows,
               &(Halving){src, src + 1, cf_pyramid_factor(pyramid, (int)(src - pyramid->levels))});
}

CF_FORMULA float cost_of(const float *here, const float *there, int pitch) {
  HalfRow sums[2] = {{0}, {0}};
  for (int y = 0; y < WINDOW; y++) {
    CF_UNROLL
    for (int half = 0; half < 2; half++) {
      const HalfRow difference = ((const HalfRow *)(here + y * WINDOW))[half] -
                                 ((const HalfRow *)(there + y * pitch))[half];
      sums[half] += difference * difference;
    }
  }
  const HalfRow sum = sums[0] + sums[1];
  return ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]));
}

CF_FORMULA CfVector search_cell(const CfMotionSearch *job, const float *here, int frame, int column,
                                int row) {
  const int left = column * CF_MOTION_CELL - CF_MOTION_MARGIN;
  const int top = row * CF_MOTION_CELL - CF_MOTION_MARGIN;
  float there[SURROUNDED * SURROUNDED];
  CfVector guesses[CF_MOTION_GUESSES];
  int count = 0;
  for (int i = 0; i < CF_MOTION_GUESSES; i++) {
    guesses[count] = cf_motion_guess(&job->above, frame, column, row, i);
    count += cf_is_new_guess(guesses, count);
  }
  CfVector best = guesses[0];
  float least = INFINITY;
  for (int i = 0; i < count && count > 1; i++) {
    gather(&job->pictures, frame, left + cf_whole_samples(guesses[i].x),
           top + cf_whole_samples(guesses[i].y), WINDOW, WINDOW, there);
    const float cost = cost_of(here, there, WINDOW);
    best = cost < least ? guesses[i] : best;
    least = cf_minf(cost, least);
  }
  for (int step = 0; step < cf_motion_steps(job->level); step++) {
    float costs[9];
    gather(&job->pictures, frame, left + cf_whole_samples(best.x) - 1,
           top + cf_whole_samples(best.y) - 1, SURROUNDED, SURROUNDED, there);
    for (int i = 0; i < 9; i++)
      costs[i] = cost_of(here, there + i / 3 * SURROUNDED + i % 3, SURROUNDED);
    if (!cf_motion_step(costs, &best))
      break;
  }
  return best;
}

CF_VECTORISED static void search_cells(const void *data, const CfCpuPart *part) {
  const CfMotionSearch *job = data;
  const CfStack *window = &job->pictures;
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++) {
    const int column = cell % job->found.across;
    const int row = cell / job->found.across;
    float here[WINDOW * WINDOW];
    gather(&job->pictures, window->current, column * CF_MOTION_CELL - CF_MOTION_MARGIN,
           row * CF_MOTION_CELL - CF_MOTION_MARGIN, WINDOW, WINDOW, here);
    for (int frame = 0; frame < window->count; frame++)
      if (frame != window->current)
        *cf_motion_cell(&job->found, frame, column, row) =
            search_cell(job, here, frame, column, row);
  }
}

static void search(CfDevice *device, const CfMotionSearch *job) {
  cf_cpu_run(device, job->found.across * job->found.down, 0, search_cells, job);
}

CF_VECTORISED static void compare_frames(const void *data, const CfCpuPart *part) {
  const CfSceneProbe *probe = data;
  for (int frame = part->begin; cf_cpu_has(part, frame); frame++)
    if (frame != probe->pictures.current)
      cf_compare_scenes(probe, frame, part->scratch);
}

static void compare_scenes(CfDevice *device, const CfSceneProbe *probe) {
  cf_cpu_run(device, probe->pictures.count, sizeof(CfSceneWork), compare_frames, probe);
}

CF_VECTORISED static void check_rows(const void *data, const CfCpuPart *part) {
  const CfMatchCheck job = *(const CfMatchCheck *)data;
  const CfSampleType type = job.pictures.plane.type;
  for (int row = part->begin; cf_cpu_has(part, row); row++)
    for (int frame = 0; frame < job.pictures.count; frame++)
      for (int column = 0; column < job.matches.across && frame != job.pictures.current; column++)
        *cf_motion_cell(&job.matches, frame, column, row) =
            type == CF_U8 ? cf_match_cell(&job, CF_U8, frame, column, row)
                          : cf_match_cell(&job, type, frame, column, row);
}

static void check_matches(CfDevice *device, const CfMatchCheck *job) {
  cf_cpu_run(device, job->matches.down, 0, check_rows, job);
}

static void align_rows(const void *data, const CfCpuPart *part) {
  const CfAlignment job = *(const CfAlignment *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int frame = 0; frame < job.src.count; frame++)
      for (int x = 0; x < job.src.plane.width; x++)
        cf_align_pixel(&job, frame, x, y);
}

static void align(CfDevice *device, const CfAlignment *job) {
  cf_cpu_run(device, job->src.plane.height, 0, align_rows, job);
}

CF_VECTORISED static void follow_some(const void *data, const CfCpuPart *part) {
  const CfTracking job = *(const CfTracking *)data;
  for (int i = part->begin; cf_cpu_has(part, i); i++)
    cf_follow_track(&job.picture, &job.tracks[i], part->scratch);
}

static void follow_tracks(CfDevice *device, const CfTracking *job) {
  cf_cpu_run(device, job->count, sizeof(CfTrackWork), follow_some, job);
}

const CfMotionOperations cf_cpu_motion = {build_pyramid, search, compare_scenes,
                                          check_matches, align,  follow_tracks};
