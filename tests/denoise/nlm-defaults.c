/* What cudanlm does when it is left to itself. */
#include "tests/support/harness.h"

static double estimate_of(const Harness *harness) {
  double level = -1;
  g_object_get(harness->element, "estimated-noise", &level, NULL);
  return level;
}

static void noise_is_measured_and_removed(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "P010_10LE", "xBGR", "RGBA64_LE"};
  g_autoptr(GRand) random = seeded_random(31);
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) clean = picture_scene(formats[i], 320, 200, 1);
    g_autoptr(Harness) harness = harness_new("cudanlm");
    for (int sigma = 5; sigma <= 40; sigma *= 2) {
      g_autoptr(Picture) noisy = picture_with_noise(clean, sigma, random);
      g_autoptr(Picture) out = harness_filter(harness, noisy);
      expect(fabs(estimate_of(harness) / sigma - 1) < 0.15, "%s: %d is estimated as %g", formats[i],
             sigma, estimate_of(harness));
      for (int c = 0; c < MIN(clean->components, 3); c++) {
        const double gain = picture_psnr(out, clean, c) - picture_psnr(noisy, clean, c);
        expect(gain > 5, "%s, sigma %d: component %d gains %g dB", formats[i], sigma, c, gain);
      }
    }
  }
}

static void the_estimate_is_steady_and_ignores_a_letterbox(void) {
  g_autoptr(GRand) random = seeded_random(32);
  g_autoptr(Picture) clean = picture_scene("GRAY8", 256, 192, 0);
  g_autoptr(Harness) harness = harness_new("cudanlm search-radius=1");
  double previous = 0;
  for (int i = 0; i < 12; i++) {
    g_autoptr(Picture) noisy = picture_with_noise(clean, i % 2 ? 11 : 9, random);
    FOR_EACH_PIXEL (noisy, 0, x, y)
      if (y < 32 || y >= 160)
        *picture_at(noisy, 0, x, y) = 16;
    harness_push(harness, noisy);
    const double level = estimate_of(harness);
    expect(fabs(level - 10) < 1.5 && (i == 0 || fabs(level - previous) < 0.4),
           "the estimate went from %g to %g", previous, level);
    previous = level;
  }
  element_set(harness->element, "noise=3.5");
  harness_push(harness, clean);
  expect(estimate_of(harness) == 3.5, "the level in use reads %g", estimate_of(harness));
}

static void clean_video_is_left_nearly_alone(void) {
  g_autoptr(Picture) clean = picture_scene("I420", 320, 200, 2);
  g_autoptr(Picture) out = filter_once("cudanlm", clean);
  expect(picture_psnr(out, clean, 0) > 50, "only %g dB", picture_psnr(out, clean, 0));
}

static void a_strength_of_zero_leaves_its_planes(void) {
  g_autoptr(GRand) random = seeded_random(33);
  g_autoptr(Picture) clean = picture_scene("NV12", 128, 96, 0);
  g_autoptr(Picture) noisy = picture_with_noise(clean, 10, random);
  g_autoptr(Picture) both = filter_once("cudanlm", noisy);
  g_autoptr(Picture) luma = filter_once("cudanlm chroma-strength=0", noisy);
  g_autoptr(Picture) chroma = filter_once("cudanlm strength=0", noisy);
  g_autoptr(Picture) gentle = filter_once("cudanlm strength=0.5 chroma-strength=0.5", noisy);
  FOR_EACH_SAMPLE (noisy, c, x, y) {
    expect(*picture_at(c == 0 ? chroma : luma, c, x, y) == *picture_at(noisy, c, x, y), "touched");
    expect(*picture_at(c == 0 ? luma : chroma, c, x, y) == *picture_at(both, c, x, y), "differs");
  }
  for (int c = 0; c < 3; c++)
    expect(picture_psnr(gentle, noisy, c) > picture_psnr(both, noisy, c) + 3, "not gentler");
}

static GPtrArray *noisy_shot(int seed, int frames) {
  g_autoptr(GRand) random = seeded_random(seed);
  g_autoptr(Picture) clean = picture_scene("GRAY8", 200, 150, seed);
  GPtrArray *clip = clip_new();
  for (int i = 0; i < frames; i++)
    g_ptr_array_add(clip, picture_with_noise(clean, 20, random));
  return clip;
}

static void more_frames_remove_more_noise(void) {
  g_autoptr(Picture) clean = picture_scene("GRAY8", 200, 150, 1);
  g_autoptr(GPtrArray) clip = noisy_shot(1, 5);
  g_autoptr(GPtrArray) alone = filter_clip("cudanlm", clip, NULL);
  g_autoptr(GPtrArray) together = filter_clip("cudanlm frames=5 lookahead=2", clip, NULL);
  const double gain =
      picture_psnr(together->pdata[2], clean, 0) - picture_psnr(alone->pdata[2], clean, 0);
  expect(gain > 1, "five frames gain %g dB", gain);
}

static void a_hard_cut_leaves_no_ghost(void) {
  const char *description = "cudanlm frames=5 lookahead=2 noise=20";
  g_autoptr(GPtrArray) clip = noisy_shot(1, 3);
  g_autoptr(GPtrArray) second_shot = noisy_shot(2, 3);
  g_autoptr(GPtrArray) apart = filter_clip(description, clip, NULL);
  g_ptr_array_extend_and_steal(apart, filter_clip(description, second_shot, NULL));
  g_ptr_array_extend_and_steal(clip, g_steal_pointer(&second_shot));
  g_autoptr(GPtrArray) joined = filter_clip(description, clip, NULL);
  for (guint i = 0; i < clip->len; i++)
    expect_close(joined->pdata[i], apart->pdata[i], 0, "across a cut");
}

static void the_back_ends_agree_with_the_estimate_in_use(void) {
  g_autoptr(GRand) random = seeded_random(34);
  for (const char *const *format = all_formats; *format; format++) {
    g_autoptr(Picture) clean = picture_scene(*format, 161, 121, 0);
    g_autoptr(Picture) noisy = picture_with_noise(clean, 15, random);
    expect_same_on_cpu("cudanlm", noisy, picture_tolerance(noisy));
  }
}

static const Test tests[] = {
    TEST(noise_is_measured_and_removed, ON_BOTH | IS_SCORE),
    TEST(the_estimate_is_steady_and_ignores_a_letterbox, ON_BOTH),
    TEST(clean_video_is_left_nearly_alone, ON_BOTH),
    TEST(a_strength_of_zero_leaves_its_planes, ON_BOTH),
    TEST(more_frames_remove_more_noise, ON_BOTH | IS_SCORE),
    TEST(a_hard_cut_leaves_no_ghost, ON_BOTH | IS_SCORE),
    TEST(the_back_ends_agree_with_the_estimate_in_use, ON_GPU),
    {0},
};
SUITE("nlm-defaults", tests)
