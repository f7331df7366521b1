/* cudafilters-bench [--cpu] [CASE...]
 *
 * Prints CSV. A CASE is a name from the table below, "pipelines", "sweep" (time against radius),
 * "cliffs" or "cliffs:FILTER" (the worst steps in time), or any work at all, such as
 * blur:NV12:1920x1080:sigma=3,border=copy. */
#include "bench/bench.h"

#include <stdlib.h>

static const struct {
  const char *name, *work;
  Yardstick yardstick;
} cases[] = {
    {"box3", "blur:GRAY_F32:2816x2816:radius=1", COPY},
    {"box15", "blur:RGBx:3840x2160:radius=7", COPY},
    {"box15-yuy2", "blur:YUY2:3840x2160:radius=7", COPY},
    {"box15-nv12", "blur:NV12:3840x2160:radius=7", COPY},
    {"box41-float", "blur:GRAY_F32:2816x2816:radius=20", COPY},
    {"box255", "blur:RGBx:3840x2160:radius=127", COPY},
    {"gauss2", "blur:RGBx:3840x2160:sigma=2", NPP},
    {"gauss2-alpha", "blur:RGBA:3840x2160:sigma=2", COPY},
    {"gauss20-nv12", "blur:NV12:3840x2160:sigma=20", COPY},
    {"gauss20", "blur:RGBx:3840x2160:sigma=20", COPY},
    {"median3d", "median:GRAY8:384x384:radius=7,frames=10", NO_YARDSTICK},
    {"median3d-hd", "median:GRAY8:1920x1080:radius=7,frames=10", NO_YARDSTICK},
    {"median3d-deep", "median:GRAY16_LE:1920x1080:radius=7,frames=10", NO_YARDSTICK},
    {"median3d-deep21", "median:GRAY16_LE:1920x1080:radius=10,frames=10", NO_YARDSTICK},
    {"median-default", "median:NV12:3840x2160:", NO_YARDSTICK},
    {"median-threshold", "median:NV12:3840x2160:threshold=20", NO_YARDSTICK},
    {"despeckle", "median:NV12:1920x1080:lookahead=1,threshold=20,motion=1", NO_YARDSTICK},
    {"median3", "median:GRAY8:1920x1080:radius=1,frames=1", NPP},
    {"median5", "median:GRAY8:1920x1080:radius=2,frames=1", NPP},
    {"median15", "median:GRAY8:1920x1080:radius=7,frames=1", NPP},
    {"median15-deep", "median:GRAY16_LE:1920x1080:radius=7,frames=1", NPP},
    {"median63-deep", "median:GRAY16_LE:1920x1080:radius=31,frames=1", NO_YARDSTICK},
    {"median63-float", "median:GRAY_F32:1920x1080:radius=31,frames=1", NO_YARDSTICK},
    {"median127-deep", "median:GRAY16_LE:1920x1080:radius=63,frames=1", NO_YARDSTICK},
    {"median-long", "median:NV12:1920x1080:radius=0,frames=151", NO_YARDSTICK},
    {"median-time", "median:GRAY8:1920x1080:radius=0,frames=25", NO_YARDSTICK},
    {"nlm", "nlm:GRAY8:1920x1080:sigma-r=100,search-radius=10,patch-radius=3", NO_YARDSTICK},
    {"nlm-patch11", "nlm:GRAY8:1920x1080:sigma-r=100,search-radius=10,patch-radius=5",
     NO_YARDSTICK},
    {"nlm-time", "nlm:GRAY8:1920x1080:frames=3,search-radius=2,patch-radius=4,sigma-r=130",
     NO_YARDSTICK},
    {"nlm-default", "nlm:P010_10LE:3840x2160:", NO_YARDSTICK},
    {"nlm-frames5", "nlm:NV12:1920x1080:frames=5", NO_YARDSTICK},
    {"denoise", "denoise:GRAY8:1920x1080:lookahead=2", NO_YARDSTICK},
    {"denoise-hd", "denoise:NV12:1920x1080:", NO_YARDSTICK},
    {"denoise-720", "denoise:NV12:1280x720:", NO_YARDSTICK},
    {"denoise-vga", "denoise:NV12:640x480:", NO_YARDSTICK},
    {"denoise-4k", "denoise:P010_10LE:3840x2160:", NO_YARDSTICK},
    {"flare-tent", "flare:RGBA64_LE:1920x1080:kernel=tent", COPY},
    {"flare-glow", "flare:NV12:1920x1080:", NO_YARDSTICK},
    {"flare-adapt", "flare:NV12:1920x1080:adapt=1", NO_YARDSTICK},
    {"flare-psf", "flare:P010_10LE:1920x1080:kernel=star", NO_YARDSTICK},
    {"flare-psf-4k", "flare:P010_10LE:3840x2160:kernel=star", NO_YARDSTICK},
    {"redact-solid", "redact:NV12:3840x2160:margin=0,hold=0,regions=16x256", NO_YARDSTICK},
    {"redact-blur", "redact:NV12:3840x2160:margin=0,hold=0,regions=16x256,method=blur",
     NO_YARDSTICK},
    {"redact-many", "redact:NV12:3840x2160:margin=0,hold=0,regions=500x48,method=pixelate",
     NO_YARDSTICK},
    {"redact-follow", "redact:NV12:3840x2160:margin=0,follow=1,regions=16x256", NO_YARDSTICK},
    {"rectify", "rectify:NV12:3840x1080:", COPY},
    {"cost-ad", "stereocost:RGBx:2560x960:", MEMSET},
    {"cost-ad-rgba", "stereocost:RGBx>RGBA:2560x960:", MEMSET},
    {"cost-census", "stereocost:RGBx:2560x960:cost=census", MEMSET},
    {"cost-census-rgba", "stereocost:RGBx>RGBA:2560x960:cost=census", MEMSET},
    {"sgm4", "stereo:GRAY8:2560x960:paths=4", NO_YARDSTICK},
    {"sgm4-stable", "stereo:GRAY8:2560x960:stability=1", NO_YARDSTICK},
    {"sgm4-32", "stereo:GRAY8:2560x960:disparities=32", NO_YARDSTICK},
    {"sgm4-64", "stereo:GRAY8:2560x960:disparities=64", NO_YARDSTICK},
    {"sgm4-132", "stereo:GRAY8:2560x960:disparities=132", NO_YARDSTICK},
    {"sgm8", "stereo:GRAY8:2560x960:paths=8", NO_YARDSTICK},
};

static const char *const pipelines[] = {"pipe-pinned", "pipe-pageable", "pipe-cuda", "pipe-chain",
                                        "pipe-held",   "pipe-many",     NULL};

static CfDevice *device;
static gboolean on_cpu;

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_printerr("cudafilters-bench: %s\n", g_strdup_vprintf(format, arguments));
  va_end(arguments);
  exit(1);
}

void print_row(const char *name, double us, const char *yardstick, double yardstick_us) {
  const char *quote = strchr(name, ',') ? "\"" : "";
  g_print("%s%s%s,%.1f,", quote, name, quote, us);
  if (isnan(yardstick_us))
    g_print(",\n");
  else
    g_print("%s,%.1f\n", yardstick, yardstick_us);
}

static void run_work(const char *name, const char *description, Yardstick yardstick) {
  static const char *const yardsticks[] = {"", "copy", "memset", "npp"};
  Work work;
  work_parse(&work, description);
  double yardstick_us = NAN;
  const double us = time_work(&work, device, on_cpu ? NO_YARDSTICK : yardstick, &yardstick_us);
  print_row(name, us, yardsticks[yardstick], yardstick_us);
  work_clear(&work);
}

static void run_pipeline(const char *name) {
#ifdef CF_HAVE_CUDA
  if (!on_cpu) {
    run_pipeline_case(name, device);
    return;
  }
#endif
  die("%s needs CUDA", name);
}

static void run_case(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    if (g_str_equal(name, cases[i].name)) {
      run_work(name, cases[i].work, cases[i].yardstick);
      return;
    }
  }
  if (g_strv_contains(pipelines, name))
    run_pipeline(name);
  else if (g_str_equal(name, "pipelines"))
    for (const char *const *pipeline = pipelines; *pipeline; pipeline++)
      run_pipeline(*pipeline);
  else if (g_str_equal(name, "sweep"))
    run_sweep(device);
  else if (g_str_has_prefix(name, "cliffs"))
    run_cliffs(device, strchr(name, ':') ? strchr(name, ':') + 1 : "");
  else
    run_work(name, name, COPY);
}

int main(int argc, char **argv) {
  const GOptionEntry options[] = {
      {"cpu", 0, 0, G_OPTION_ARG_NONE, &on_cpu, "Time the CPU back end", NULL}, {0}};
  g_autoptr(GOptionContext) context = g_option_context_new("[CASE...]");
  g_option_context_add_main_entries(context, options, NULL);
  GError *error = NULL;
  if (!g_option_context_parse(context, &argc, &argv, &error))
    die("%s", error->message);
#ifdef CF_HAVE_CUDA
  device = on_cpu ? cf_open_cpu() : gpu_open();
#else
  if (!on_cpu)
    die("this build has no CUDA back end; use --cpu");
  device = cf_open_cpu();
#endif

  g_print("case,us,yardstick,yardstick_us\n");
  for (int i = 1; i < argc; i++)
    run_case(argv[i]);
  for (size_t i = 0; argc == 1 && i < G_N_ELEMENTS(cases); i++)
    run_case(cases[i].name);
  if (argc == 1 && !on_cpu)
    run_case("pipelines");
  cf_device_free(device);
  return 0;
}
