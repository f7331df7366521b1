/* Each stage of cudadenoise against its definition, in doubles and with whole matrices. */
#include "filters/denoise/operations.h"
#include "tests/support/device.h"

enum { W = 76, H = 28, FRAMES = 3, ACROSS = W / 4 - 1, DOWN = H / 4 - 1, N = 8, AREA = N * N };

/* A window of frames, and noise that differs from block to block and with frequency. */
typedef struct {
  TestDevice *device;
  const CfDenoiseOperations *operations;
  float frames[FRAMES][H][W], variances[DOWN][ACROSS];
  CfNoiseSpectrum spectrum;
  CfSignal window;
  CfPlane current;
  CfBlockNoise noise;
  double removed[H][W], weights[H][W];
} Case;

static void case_free(Case *c) {
  test_device_free(c->device);
  g_free(c);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)

#define FOR_GRID(y, height, x, width)                                                              \
  for (int y = 0; y < (height); y++)  /* NOLINT(bugprone-macro-parentheses) */                     \
    for (int x = 0; x < (width); x++) /* NOLINT(bugprone-macro-parentheses) */

/* The samples are whole numbers, so sums of their squares are exact. */
static Case *case_new(int seed) {
  g_autoptr(GRand) random = seeded_random(seed);
  Case *c = g_new0(Case, 1);
  c->device = test_device_new();
  c->operations = cf_denoise_operations(c->device->handle);
  for (int f = 0; f < FRAMES; f++)
    FOR_GRID(y, H, x, W)
  c->frames[f][y][x] = (float)rint(100 + 30 * sin((x + 2 * f) * 0.3) * cos((y - f) * 0.25) +
                                   g_rand_int_range(random, -8, 9));
  FOR_GRID(y, DOWN, x, ACROSS)
  c->variances[y][x] = (float)g_rand_int_range(random, 10, 40);
  FOR_GRID(v, N, u, N)
  c->spectrum.boosted[CF_FINE][v * N + u] = c->spectrum.shape[v * N + u] =
      1.7F - 0.1F * (float)(u + v);
  c->spectrum.ceiling = 40 * 1.7F;
  c->spectrum.coarse_share = 0.5F;

  CfPlane all = test_device_plane(c->device, c->frames, W, H * FRAMES, CF_F32);
  all.height = H;
  const CfStack stack = {all, (size_t)all.stride * H, FRAMES, 0, FRAMES, 1};
  c->window = cf_signal_of(&stack, 1.0F);
  c->current = cf_stack_plane(&stack, 1);
  c->noise =
      (CfBlockNoise){test_device_plane(c->device, c->variances, ACROSS, DOWN, CF_F32),
                     test_device_bytes(c->device, &c->spectrum, sizeof c->spectrum), CF_FINE, 1.0F};
  return c;
}

static int reflected(int position, int size) {
  return position < 0 ? -1 - position : position >= size ? 2 * size - 1 - position : position;
}

static double sample(const Case *c, int frame, int x, int y) {
  return c->frames[frame][reflected(y, H)][reflected(x, W)];
}

static double squared_difference(const Case *c, int frame, int x, int y, int dx, int dy, int side) {
  double sum = 0;
  FOR_GRID(j, side, i, side)
  sum += pow(sample(c, 1, x + i, y + j) - sample(c, frame, x + i + dx, y + j + dy), 2);
  return sum;
}

static double basis(int coefficient, int position) {
  double product = 1;
  for (int axis = 0; axis < 2; axis++, coefficient /= N, position /= N)
    product *= cos((position % N + 0.5) * (coefficient % N) * G_PI / N) *
               sqrt((coefficient % N ? 2.0 : 1.0) / N);
  return product;
}

static void transform(const Case *c, int frame, int x, int y, double coefficients[AREA]) {
  for (int k = 0; k < AREA; k++) {
    coefficients[k] = 0;
    for (int i = 0; i < AREA; i++)
      coefficients[k] += basis(k, i) * sample(c, frame, x + i % N, y + i / N);
  }
}

static double kaiser(int position) {
  double windows[2] = {0};
  for (int k = 0; k < 12; k++) {
    windows[0] += pow(1 - pow(position / 3.5 - 1, 2), k) / pow(tgamma(k + 1), 2);
    windows[1] += 1 / pow(tgamma(k + 1), 2);
  }
  return windows[0] / windows[1];
}

static void remove_block(Case *c, int x, int y, const double coefficients[AREA], double weight) {
  for (int i = 0; i < AREA; i++) {
    const double share = weight * kaiser(i % N) * kaiser(i / N);
    c->weights[y + i / N][x + i % N] += share;
    for (int k = 0; k < AREA; k++)
      c->removed[y + i / N][x + i % N] += share * basis(k, i) * coefficients[k];
  }
}

static CfSums no_sums(const Case *c) {
  return (CfSums){test_device_plane(c->device, NULL, W, H, CF_F32),
                  test_device_plane(c->device, NULL, W, H, CF_U16)};
}

static void expect_resolved(const Case *c, CfSums sums, double tolerance) {
  const CfPlane result = test_device_plane(c->device, NULL, W, H, CF_F32);
  c->operations->resolve(c->device->handle, &(CfResolution){c->current, result, sums, c->noise});
  const float *actual = test_device_fetch(c->device, &result);
  FOR_GRID(y, H, x, W) {
    const double expected = c->frames[1][y][x] - c->removed[y][x] / c->weights[y][x];
    expect(fabs(actual[y * W + x] - expected) < tolerance, "(%d, %d) is %g, not %g", x, y,
           actual[y * W + x], expected);
  }
}

static void a_reduced_picture_holds_means_of_blocks(void) {
  g_autoptr(Case) c = case_new(1);
  const CfStack one = cf_stack_of_one(&c->current);
  for (int shift = 0; shift <= 2; shift++) {
    const int side = 1 << shift;
    const CfPlane small = test_device_plane(c->device, NULL, W / side + 3, H / side + 3, CF_F32);
    c->operations->reduce(
        c->device->handle,
        &(CfReduction){cf_signal_of(&one, 0.5F), {shift, shift}, cf_stack_of_one(&small)});
    const float *actual = test_device_fetch(c->device, &small);
    FOR_GRID(y, small.height, x, small.width) {
      double sum = 0;
      FOR_GRID(j, side, i, side)
      sum += sample(c, 1, reflected(x, W / side) * side + i, reflected(y, H / side) * side + j);
      expect(actual[y * small.width + x] == sum / 2 / side / side, "(%d, %d) differs", x, y);
    }
  }
}

static CfVector descend(const Case *c, int frame, int x, int y, int steps) {
  CfVector best = {0};
  for (int step = 0; step < steps; step++) {
    const CfVector from = best;
    FOR_GRID(j, 3, i, 3)
    if (squared_difference(c, frame, x, y, from.x + i - 1, from.y + j - 1, 16) <
        squared_difference(c, frame, x, y, best.x, best.y, 16))
      best = (CfVector){(int16_t)(from.x + i - 1), (int16_t)(from.y + j - 1)};
  }
  return best;
}

static CfMotion search(const Case *c, int steps) {
  CfMotion motion = {NULL, cf_ceil_div(W, 8), cf_ceil_div(H, 8)};
  motion.vectors = test_device_bytes(c->device, NULL,
                                     FRAMES * motion.across * motion.down * (int)sizeof(CfVector));
  c->operations->search_motion(c->device->handle, &(CfMotionSearch){c->window, {0}, motion, steps});
  return motion;
}

static const CfVector *fetch_vectors(const Case *c, const CfMotion *motion) {
  return test_device_fetch_bytes(c->device, motion->vectors,
                                 FRAMES * motion->across * motion->down * (int)sizeof(CfVector));
}

static void motion_steps_down_the_squared_differences(void) {
  g_autoptr(Case) c = case_new(2);
  const CfMotion motion = search(c, 3);
  const CfVector *actual = fetch_vectors(c, &motion);
  for (int frame = 0; frame < FRAMES; frame++) {
    FOR_GRID(row, motion.down, column, motion.across) {
      const CfVector expected = descend(c, frame, 8 * column - 4, 8 * row - 4, 3);
      expect(actual->x == expected.x && actual->y == expected.y, "(%d, %d), not (%d, %d)",
             actual->x, actual->y, expected.x, expected.y);
      actual++;
    }
  }
}

/* Returns the factor on the block's variance. */
static double merge_block(Case *c, int x, int y, const CfVector moves[FRAMES],
                          const CfScene scenes[FRAMES]) {
  const double variance = c->variances[y / 4][x / 4];
  double own[AREA], pull[AREA] = {0}, weights[AREA] = {0}, squares[AREA] = {0};
  transform(c, 1, x, y, own);
  for (int frame = 0; frame < FRAMES; frame += 2) {
    double other[AREA], mismatch = 0;
    transform(c, frame, x + moves[frame].x, y + moves[frame].y, other);
    for (int k = 0; k < AREA; k++) {
      other[k] = other[k] * scenes[frame].gain + (k == 0) * N * scenes[frame].offset - own[k];
      mismatch += other[k] * other[k] / (2 * variance * AREA);
    }
    for (int k = 0; k < AREA; k++) {
      const double excess = other[k] * other[k] / (16 * variance * c->spectrum.shape[k]);
      const double weight = fmin(32 * mismatch, 1) / (fmax(2 * mismatch - 1, 1) + excess * excess);
      pull[k] -= weight * other[k];
      weights[k] += weight;
      squares[k] += weight * weight;
    }
  }
  double left = 0;
  for (int k = 0; k < AREA; k++) {
    pull[k] /= 1 + weights[k];
    left += (1 + squares[k]) / pow(1 + weights[k], 2) * c->spectrum.shape[k] / AREA;
  }
  remove_block(c, x, y, pull, 1);
  return left;
}

static void the_merge_is_a_weighted_mean_at_each_frequency(void) {
  g_autoptr(Case) c = case_new(3);
  const CfScene scenes[FRAMES] = {
      {CF_SCENE_SAME, 1.02F, -1, 50}, {CF_SCENE_COPY, 1, 0, 0}, {CF_SCENE_SAME, 1, 0.5F, 50}};
  const CfMerge job = {.window = c->window,
                       .current = c->current,
                       .motion = search(c, 1),
                       .scenes = test_device_bytes(c->device, scenes, sizeof scenes),
                       .noise = c->noise,
                       .sums = no_sums(c)};
  c->operations->merge(c->device->handle, &job);
  const CfVector *vectors = fetch_vectors(c, &job.motion);
  const float *variances = test_device_fetch(c->device, &c->noise.variances);
  FOR_GRID(row, DOWN, column, ACROSS) {
    CfVector moves[FRAMES];
    for (int f = 0; f < FRAMES; f++)
      moves[f] =
          vectors[(f * job.motion.down + (row + 1) / 2) * job.motion.across + (column + 1) / 2];
    const double left = merge_block(c, 4 * column, 4 * row, moves, scenes);
    expect(fabs(variances[row * ACROSS + column] / c->variances[row][column] - left) < 1e-3,
           "the variance of block (%d, %d)", column, row);
  }
  expect_resolved(c, job.sums, 0.01);
}

static CfPlane match(const Case *c) {
  const CfPlane groups =
      test_device_plane(c->device, NULL, ACROSS * (int)sizeof(CfGroup), DOWN, CF_U8);
  c->operations->find_groups(c->device->handle,
                             &(CfMatching){c->current, c->noise.variances, 0.5F, groups});
  return groups;
}

static double match_cost(const Case *c, int x, int y, int dx, int dy) {
  if (x + dx < 0 || x + dx > W - N || y + dy < 0 || y + dy > H - N || (dx == 0 && dy == 0))
    return INFINITY;
  return squared_difference(c, 1, x, y, dx, dy, N) +
         0.5 * c->variances[y / 4][x / 4] * (N - abs(dx)) * (N - abs(dy));
}

static void a_group_holds_the_most_similar_blocks(void) {
  g_autoptr(Case) c = case_new(4);
  const CfPlane plane = match(c);
  const CfGroup *group = test_device_fetch(c->device, &plane);
  FOR_GRID(row, DOWN, column, ACROSS) {
    bool is_member[15][15] = {0};
    double worst = 0;
    expect(group->offsets[0] == 0x77, "the block is not its own first member");
    for (int i = 1; i < CF_GROUP; i++) {
      const int code = group->offsets[i];
      expect(!is_member[code >> 4][code & 15], "a member is there twice");
      is_member[code >> 4][code & 15] = true;
      worst = fmax(worst, match_cost(c, 4 * column, 4 * row, (code & 15) - 7, (code >> 4) - 7));
    }
    FOR_GRID(j, 15, i, 15)
    expect(is_member[j][i] || match_cost(c, 4 * column, 4 * row, i - 7, j - 7) > 0.9999 * worst,
           "block (%d, %d) missed a better match", column, row);
    group++;
  }
}

/* The orthonormal Haar matrix. */
static double haar(int row, int member) {
  if (row == 0)
    return sqrt(1.0 / CF_GROUP);
  const int length = CF_GROUP >> (g_bit_storage(row) - 1);
  const int inside = member - row * length % CF_GROUP;
  return inside < 0 || inside >= length ? 0 : (inside < length / 2 ? 1 : -1) / sqrt(length);
}

static void transform_group(const Case *c, int frame, int x, int y, const CfGroup *group,
                            double out[CF_GROUP][AREA]) {
  for (int i = 0; i < CF_GROUP; i++) {
    double block[AREA];
    transform(c, frame, x + (group->offsets[i] & 15) - 7, y + (group->offsets[i] >> 4) - 7, block);
    FOR_GRID(row, CF_GROUP, k, AREA)
    out[row][k] += haar(row, i) * block[k];
  }
}

static void filter_group(Case *c, int x, int y, const CfGroup *group, bool has_pilot) {
  double removed[CF_GROUP][AREA] = {0}, pilot[CF_GROUP][AREA] = {0}, kept = 0;
  transform_group(c, 1, x, y, group, removed);
  transform_group(c, has_pilot ? 0 : 1, x, y, group, pilot);
  FOR_GRID(row, CF_GROUP, k, AREA) {
    const double ratio = pow(pilot[row][k], 2) / c->variances[y / 4][x / 4] / c->spectrum.shape[k];
    const double gain = row + k == 0 ? 1 : has_pilot ? ratio / (ratio + 0.8) : ratio >= 2.7 * 2.7;
    removed[row][k] *= 1 - gain;
    kept += gain * gain * c->spectrum.shape[k];
  }
  for (int i = 0; i < CF_GROUP; i++) {
    double block[AREA] = {0};
    FOR_GRID(row, CF_GROUP, k, AREA)
    block[k] += haar(row, i) * removed[row][k];
    remove_block(c, x + (group->offsets[i] & 15) - 7, y + (group->offsets[i] >> 4) - 7, block,
                 rint(1024 * c->spectrum.shape[0] / kept));
  }
}

static void groups_get_hard_thresholds_or_a_pilots_gains(void) {
  for (int has_pilot = 0; has_pilot < 2; has_pilot++) {
    g_autoptr(Case) c = case_new(5 + has_pilot);
    const CfGroupFilter job = {c->current, has_pilot ? c->window.parts[0].plane : (CfPlane){0},
                               match(c), c->noise, no_sums(c)};
    c->operations->filter_groups(c->device->handle, &job);
    const CfGroup *groups = test_device_fetch(c->device, &job.groups);
    FOR_GRID(row, DOWN, column, ACROSS)
    filter_group(c, 4 * column, 4 * row, &groups[row * ACROSS + column], has_pilot);
    expect_resolved(c, job.sums, 0.03);
  }
}

static void the_coarse_change_is_interpolated(void) {
  g_autoptr(Case) c = case_new(7);
  float ramp[H / 4][W / 4];
  FOR_GRID(y, H / 4, x, W / 4)
  ramp[y][x] = (float)(x - 3 * y);
  c->operations->add_coarse_change(
      c->device->handle,
      &(CfCoarseChange){c->current, test_device_plane(c->device, NULL, W / 4, H / 4, CF_F32),
                        test_device_plane(c->device, ramp, W / 4, H / 4, CF_F32),
                        c->noise.spectrum});
  const float *actual = test_device_fetch(c->device, &c->current);
  FOR_GRID(y, H, x, W) {
    const double change = (CLAMP(x, 1.5, W - 2.5) - 1.5 - 3 * (CLAMP(y, 1.5, H - 2.5) - 1.5)) / 4;
    expect(fabs(actual[y * W + x] - c->frames[1][y][x] - change / 2) < 1e-3, "(%d, %d)", x, y);
  }
}

static const Test tests[] = {
    TEST(a_reduced_picture_holds_means_of_blocks, ON_BOTH),
    TEST(motion_steps_down_the_squared_differences, ON_BOTH),
    TEST(the_merge_is_a_weighted_mean_at_each_frequency, ON_BOTH),
    TEST(a_group_holds_the_most_similar_blocks, ON_BOTH),
    TEST(groups_get_hard_thresholds_or_a_pilots_gains, ON_BOTH),
    TEST(the_coarse_change_is_interpolated, ON_BOTH),
    {0},
};
SUITE("denoise-steps", tests)
