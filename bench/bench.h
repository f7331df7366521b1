/* What the parts of the benchmark share. */
#pragma once

#include "lib/filters.h"

typedef enum { NO_YARDSTICK, COPY, MEMSET, NPP } Yardstick;

/* "filter:FORMAT:WIDTHxHEIGHT:name=value,..." taken apart. */
typedef struct {
  const CfFilterClass *klass;
  void *settings;
  CfVideo in, out;
  CfSpan span;
  GArray *detections; /* of each frame, from "regions=COUNTxSIDE" */
} Work;

void work_parse(Work *work, const char *description);
void work_clear(Work *work);
bool work_is(const Work *work, const char *filter);
double work_setting(const Work *work, const char *name);

G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);
double median_of(double *values, int count);

/* inputs.c */
typedef enum { NOISE, PICTURE } Content;

/* Frames of the work's input on the host, back to back. Free with g_free(). */
uint8_t *inputs_new(const Work *work, Content content, int count);
CfFrame frame_at(const CfVideo *video, uint8_t *data, int index, CfMemory memory);
size_t frame_bytes(const CfVideo *video);

/* kernels.c: frames on a device, enough of them to overflow its cache. */
typedef struct {
  const Work *work;
  CfDevice *device;
  CfFilter *filter;
  CfBuffer inputs, outputs;
  int count;
} Fixture;

typedef void (*StepFunc)(Fixture *fixture, int index, void *data);

/* With frames for this work, and for any other on the same input. */
Fixture fixture_for(const Work *work, CfDevice *device, Content content);
void fixture_clear(Fixture *fixture);

/* The microseconds of a frame, briefly timed and not checked. */
double time_roughly(Fixture *fixture, const Work *work);

CfFrame fixture_input(const Fixture *fixture, int index);
CfFrame fixture_output(const Fixture *fixture, int index);

/* The median microseconds of one step, among batches that run back to back. */
double time_steps(Fixture *fixture, StepFunc step, void *data);

/* The slower of noise and a picture, checked against the CPU. Also times the yardstick. */
double time_work(const Work *work, CfDevice *device, Yardstick yardstick, double *yardstick_us);

/* cliffs.c: of the filters whose names start so. */
void run_cliffs(CfDevice *device, const char *filter);

/* Those of its walks that plot_sweep.py draws. */
void run_sweep(CfDevice *device);

/* The rest needs CUDA. */
CfDevice *gpu_open(void);
double gpu_time_batch(Fixture *fixture, StepFunc step, void *data, int first, int count);

/* NAN where NPP is absent, lacks the filter, or would take too long. */
double time_yardstick(Fixture *fixture, Yardstick yardstick);

/* An upload from pinned memory, then a download to it. */
double time_round_trip(size_t bytes);

/* A pair of bare copies, one each way at the same time, going through all the pinned frames. */
double time_both_ways(void *const *frames, int count, size_t bytes);

/* Prints the rows of a case whose name starts with "pipe-". */
void run_pipeline_case(const char *name, CfDevice *device);
void print_row(const char *name, double us, const char *yardstick, double yardstick_us);
