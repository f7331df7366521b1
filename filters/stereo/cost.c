/* The cost volume of a stereo pair. */
#include "filters/stereo/operations.h"
#include "filters/stereo/views.h"

typedef struct {
  CfViewSettings views;
  int cost, window;
} Settings;

enum { MAX_CENSUS_WINDOW = 7, MAX_RANK_WINDOW = 9 };

static const CfChoice costs[] = {
    {"ad", "Absolute difference of the top 8 bits"},
    {"census", "Hamming distance of the bits 'neighbour < centre'"},
    {"rank", "Absolute difference of the counts of darker neighbours"},
    {0},
};

static const CfParam params[] = {
    CF_VIEW_PARAMS(Settings),
    {"cost", CF_PARAM_CHOICE, offsetof(Settings, cost), 0, 0, CF_COST_AD,
     "How two pixels are compared", costs, false},
    {"window", CF_PARAM_INT, offsetof(Settings, window), 3, MAX_RANK_WINDOW, 5,
     "Side of the neighbourhood in pixels: odd, to 7 for census and 9 for rank", NULL, false},
    {0},
};

static bool check(const void *data, GError **error) {
  const Settings *settings = data;
  const int widest = settings->cost == CF_COST_CENSUS ? MAX_CENSUS_WINDOW : MAX_RANK_WINDOW;
  if (settings->cost == CF_COST_AD || (settings->window % 2 == 1 && settings->window <= widest))
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "window=%d does not go with cost=%s, which takes an odd window from 3 to %d.",
              settings->window, costs[settings->cost].name, widest);
  return false;
}

static const char *const *output_formats(const void *settings) {
  static const char *const preferred[] = {"GRAY8", "RGBA", NULL};
  static const char *const listed[] = {"RGBA", "GRAY8", NULL};
  return settings ? preferred : listed;
}

static bool output_size(const void *data, const CfVideo *in, CfVideo *out, GError **error) {
  const Settings *settings = data;
  if (!cf_view_size(settings->views.layout, in, out, error))
    return false;
  const int per_pixel = out->format->planes[0].channels;
  out->height *= cf_ceil_div(settings->views.disparities, per_pixel);

  const guint64 bytes = (guint64)cf_round_up(out->width * per_pixel, 4) * out->height;
  if (bytes <= G_MAXUINT32)
    return true;
  g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "With disparities=%d, the cost volume of a %dx%d frame takes %s, and a buffer must "
              "stay under 4 GiB. Use fewer disparities or a smaller picture.",
              settings->views.disparities, in->width, in->height, size);
  return false;
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  const CfStereoPair pair = cf_split_views(&settings->views, task);
  cf_device_chose(task->device, "%s", costs[settings->cost].name);
  const CfCost cost = {settings->cost, settings->cost == CF_COST_AD ? 0 : settings->window / 2};
  cf_stereo_operations(task->device)->cost_volume(task->device, &pair, cost, &task->out.planes[0]);
}

const CfFilterClass cf_stereo_cost = {
    .name = "stereocost",
    .title = "stereo cost volume",
    .summary = "The cost of every disparity at every pixel of a rectified stereo pair",
    .params = params,
    .settings_size = sizeof(Settings),
    .run = run,
    .check = check,
    .output_formats = output_formats,
    .output_size = output_size,
};
