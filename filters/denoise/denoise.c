/* cudadenoise: the best picture that real time allows. */
#include "filters/denoise/grain-table.h"
#include "filters/denoise/steps.h"

#include <glib.h>

typedef struct {
  CfDenoiserSettings steps; /* first, for the offsets of its parameters */
  const char *grain_table_location;
  double grain_table_rate;
} Settings;

static const CfParam params[] = {
    CF_DENOISING_PARAMS(CfDenoiserSettings),
    CF_SPAN_PARAMS(CfDenoiserSettings, 5),
    {"show-removed", CF_PARAM_BOOL, offsetof(CfDenoiserSettings, shows_removed), 0, 1, 0,
     "Put out what is removed, around mid-gray, instead of the picture", NULL, false},
    {"keep", CF_PARAM_DOUBLE, offsetof(CfDenoiserSettings, keep), 0, 1, 0,
     "Share of what was removed that is put back, against a waxy look", NULL, false},
    {"grain-table-location", CF_PARAM_TEXT, offsetof(Settings, grain_table_location), 0, 0, 0,
     "Write what is removed to this file, as an AV1 film-grain table", NULL, false},
    {"grain-table-rate", CF_PARAM_DOUBLE, offsetof(Settings, grain_table_rate), 0.001, 10000, 25,
     "Frames a second in that table, where frames have no timestamps", NULL, false},
    {0},
};

typedef struct {
  CfDenoiser denoiser;
  CfGrainTable table;
} State;

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  State *state = task->state;
  cf_denoiser_run(&state->denoiser, task, &settings->steps);
  const CfScenes *scenes = state->denoiser.analysis.motion.scenes;
  if (settings->grain_table_location)
    cf_grain_table_add(&state->table, task, settings->grain_table_location,
                       settings->grain_table_rate,
                       scenes && task->window->current > 0 ? scenes->of : NULL);
  else if (state->table.file)
    cf_grain_table_close(&state->table);
}

static void release(CfDevice *device, void *data) {
  State *state = data;
  cf_denoiser_release(device, &state->denoiser);
  cf_grain_table_close(&state->table);
}

static bool check(const void *data, GError **error) {
  const Settings *settings = data;
  if (!settings->grain_table_location || !settings->steps.shows_removed)
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "grain-table-location goes with the denoised picture, so set show-removed=false.");
  return false;
}

static CfSpan span(const void *settings) {
  return ((const Settings *)settings)->steps.span;
}

static bool changes_nothing(const void *data) {
  const Settings *settings = data;
  return !settings->grain_table_location && !cf_denoiser_touches(&settings->steps, CF_ROLE_MAIN) &&
         !cf_denoiser_touches(&settings->steps, CF_ROLE_CHROMA);
}

const CfFilterClass cf_denoise = {
    .name = "denoise",
    .title = "denoiser",
    .summary =
        "Removes a camera's noise by following motion and filtering groups of similar blocks",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .is_recursive = true,
    .release = release,
    .span = span,
    .check = check,
    .changes_nothing = changes_nothing,
    .report = &cf_noise_report,
    .takes_floats = true,
};
