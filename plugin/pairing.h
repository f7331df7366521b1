/* The GstAggregator around an engine: it pairs the frames of a left and a right input by time. */
#pragma once

#include "plugin/engine.h"

GType cf_pairing_type_new(const char *name, const CfFilterClass *filter);
