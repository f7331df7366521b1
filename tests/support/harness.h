/* One element in a harness, fed with pictures. */
#pragma once

#include "core/device.h"
#include "tests/support/elements.h"
#include "tests/support/picture.h"

#include <gst/check/gstharness.h>

typedef struct {
  GstHarness *gst;
  GstElement *element;
  GstBus *bus;
  GRand *strides; /* if set, input gets random strides and offsets */
  int pushed;
  GstHarness *right; /* for an element with two inputs, which both get all that is pushed */
  bool owns_bus;
} Harness;

enum { FRAME_NS = 40000000 };

/* From "name key=value ...", on the back end under test unless it names one. */
GstElement *element_new(const char *description);
void element_set(GstElement *element, const char *assignments);

Harness *harness_new(const char *description);

/* Around an element whose bus is that of watch_for_problems(). */
Harness *harness_around(GstElement *element, GstBus *bus);
void harness_free(Harness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harness, harness_free)

void harness_set_caps(Harness *harness, const Picture *picture);

/* Stamped as the next frame at 25 a second. */
GstBuffer *harness_buffer(Harness *harness, const Picture *picture);

/* Takes the buffer, and returns once the element has dealt with it. */
GstFlowReturn harness_push_buffer(Harness *harness, GstBuffer *buffer);

/* Sends caps first, if the picture needs others. */
GstFlowReturn harness_try_push(Harness *harness, const Picture *picture);
void harness_push(Harness *harness, const Picture *picture);
void harness_end(Harness *harness);
void harness_send_segment(Harness *harness);

/* And a new segment. */
void harness_flush(Harness *harness);
int harness_waiting(const Harness *harness);
Picture *harness_pull(Harness *harness);
Picture *harness_filter(Harness *harness, const Picture *picture);
/* A number in the output's caps, or NaN. */
double harness_output_field(const Harness *harness, const char *name);

const CfDevice *harness_device(const Harness *harness);

/* Expects `name` to be one of the algorithms of the latest frame. */
void expect_algorithm(const Harness *harness, const char *name);

/* Gives the element a bus that keeps only errors and warnings. */
GstBus *watch_for_problems(GstElement *element);

/* The text of the next message of that type, or NULL. */
char *pop_message(GstBus *bus, GstMessageType type);

/* Expects an error on the bus that holds each of the words, which end with NULL. */
void expect_error(GstBus *bus, ...) G_GNUC_NULL_TERMINATED;

Picture *filter_once(const char *description, const Picture *picture);
void expect_same_on_cpu(const char *description, const Picture *picture, int tolerance);

/* The outputs for a whole clip, whose frames have random strides if `strides` is given. */
GPtrArray *filter_clip(const char *description, const GPtrArray *clip, GRand *strides);
GPtrArray *harness_filter_clip(Harness *harness, const GPtrArray *clip);
GPtrArray *clip_new(void);
GPtrArray *clip_random(const char *format, int width, int height, int frames, GRand *random);

/* The frames that exist of frame `current`'s window. */
typedef struct {
  Picture **frames;
  int count;
  const Picture *current;
} Window;

Window window_of(const GPtrArray *clip, int current, int frames, int lookahead);
