/* The elements that generic tests go through, and their properties. Both come from the registry, so
 * none can be left out. */
#pragma once

#include "tests/suites.h"

/* At least one description for each element, as "name key=value ...". Ends with NULL. */
const char *const *typical_elements(void);

/* Whether it has a left and a right input. */
bool has_two_inputs(const char *description);

/* Whether it makes another kind of picture out of a frame with two views. */
bool is_matcher(const char *description);

/* The description as a part of a pipeline with one input, which a tee doubles if need be. */
char *linkable(const char *description, const char *name);

/* Assignments, as "key=value", for every property that may change while playing. Any mix of them
 * works on any frame of even size. */
GPtrArray *property_changes(GstElement *element);

/* The name of a file in memory, which goes with the process however a test ends. */
char *file_of(const void *data, size_t size);
