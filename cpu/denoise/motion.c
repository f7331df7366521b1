/* The search for motion, a cell at a time, and the comparison of scenes. */
#include "cpu/denoise/block.h"

enum { WINDOW = CF_MOTION_WINDOW, SURROUNDED = WINDOW + 2 };

CF_FORMULA float cost_of(const float *here, const float *there, int pitch) {
  CfLanes sums[2] = {{0}, {0}};
  for (int y = 0; y < WINDOW; y++) {
    CF_UNROLL
    for (int half = 0; half < 2; half++) {
      const CfLanes difference = *(const CfLanes *)(here + y * WINDOW + half * CF_BLOCK) -
                                 *(const CfLanes *)(there + y * pitch + half * CF_BLOCK);
      sums[half] += difference * difference;
    }
  }
  sums[0] += sums[1];
  return cf_sum_lanes(&sums[0]);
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
    cf_gather(&job->pictures, frame, left + guesses[i].x, top + guesses[i].y, WINDOW, WINDOW,
              there);
    const float cost = cost_of(here, there, WINDOW);
    best = cost < least ? guesses[i] : best;
    least = cf_minf(cost, least);
  }
  for (int step = 0; step < job->steps; step++) {
    float costs[9];
    cf_gather(&job->pictures, frame, left + best.x - 1, top + best.y - 1, SURROUNDED, SURROUNDED,
              there);
    for (int i = 0; i < 9; i++)
      costs[i] = cost_of(here, there + i / 3 * SURROUNDED + i % 3, SURROUNDED);
    if (!cf_motion_step(costs, &best))
      break;
  }
  return best;
}

CF_VECTORISED static void search_cells(const void *data, const CfCpuPart *part) {
  const CfMotionSearch *job = data;
  const CfStack *window = &job->pictures.parts[0];
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++) {
    const int column = cell % job->found.across;
    const int row = cell / job->found.across;
    float here[WINDOW * WINDOW];
    cf_gather(&job->pictures, window->current, column * CF_MOTION_CELL - CF_MOTION_MARGIN,
              row * CF_MOTION_CELL - CF_MOTION_MARGIN, WINDOW, WINDOW, here);
    for (int frame = 0; frame < window->count; frame++)
      *cf_motion_cell(&job->found, frame, column, row) =
          frame == window->current ? (CfVector){0, 0} : search_cell(job, here, frame, column, row);
  }
}

void cf_cpu_search_motion(CfDevice *device, const CfMotionSearch *job) {
  cf_cpu_run(device, job->found.across * job->found.down, 0, search_cells, job);
}

typedef struct {
  const CfSceneProbe *probe;
  CfScene *scenes;
} Comparison;

CF_VECTORISED static void compare_frames(const void *data, const CfCpuPart *part) {
  const Comparison *job = data;
  for (int frame = part->begin; cf_cpu_has(part, frame); frame++)
    cf_compare_scenes(job->probe, frame, part->scratch, &job->scenes[frame]);
}

void cf_cpu_compare_scenes(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes) {
  cf_cpu_run(device, probe->brightness.parts[0].count, sizeof(CfSceneWork), compare_frames,
             &(Comparison){probe, scenes});
}
