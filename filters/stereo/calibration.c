#include "filters/stereo/calibration.h"

#include "core/device.h"
#include "filters/stereo/calibration-file.h"

/* The first problem is kept, and what is read after it is 0. */
typedef struct {
  GHashTable *tables[2]; /* a key is sought in both */
  char *section;
  char *problem;
} Reader;

G_GNUC_PRINTF(2, 3) static void complain(Reader *reader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!reader->problem)
    reader->problem = g_strdup_vprintf(format, arguments);
  va_end(arguments);
}

G_GNUC_PRINTF(2, 3) static void enter(Reader *reader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_free(reader->section);
  reader->section = g_strdup_vprintf(format, arguments);
  va_end(arguments);
}

/* `names` are a key's spellings, separated by spaces. */
static const CfEntry *find_below(const Reader *reader, const char *names, const char *member) {
  g_auto(GStrv) spellings = g_strsplit(names, " ", -1);
  const CfEntry *entry = NULL;
  for (char **name = spellings; *name && !entry; name++) {
    g_autofree char *path =
        g_strconcat(reader->section ? reader->section : "", *name, member, NULL);
    g_autofree char *key = g_ascii_strdown(path, -1);
    for (int i = 0; i < 2 && !entry; i++)
      entry = reader->tables[i] ? g_hash_table_lookup(reader->tables[i], key) : NULL;
  }
  return entry;
}

static const CfEntry *find(const Reader *reader, const char *names) {
  return find_below(reader, names, "");
}

/* How many numbers a matrix says that it has, or 0. */
static double stated_count(const Reader *reader, const char *names) {
  const CfEntry *rows = find_below(reader, names, "/rows");
  const CfEntry *columns = find_below(reader, names, "/cols");
  return rows && columns ? rows->numbers[0] * columns->numbers[0] : 0;
}

static const char *const COMMA_HINT = "; a decimal comma would split a number in two";

/* From `least` to `most` numbers, and zeros after them. */
static const double *numbers(Reader *reader, const char *names, int least, int most) {
  static const CfEntry nothing;
  const CfEntry *entry = find(reader, names);
  g_autofree char *name = g_strdup_printf("%s%.*s", reader->section ? reader->section : "",
                                          (int)strcspn(names, " "), names);
  if (!entry && least > 0)
    complain(reader, "%s is missing", name);
  else if (entry && entry->text)
    complain(reader, "%s holds \"%s\", which is no number", name, entry->text);
  else if (entry && stated_count(reader, names) > 0 && stated_count(reader, names) != entry->count)
    complain(reader, "%s has %d numbers, but its rows and cols say %g%s", name, entry->count,
             stated_count(reader, names),
             entry->count > stated_count(reader, names) ? COMMA_HINT : "");
  else if (entry && (entry->count < least || entry->count > most))
    complain(reader, "%s has %d numbers instead of %s%d", name, entry->count,
             entry->count > most && least < most ? "at most " : "",
             entry->count > most ? most : least);
  return entry && !reader->problem ? entry->numbers : nothing.numbers;
}

static double number(Reader *reader, const char *names) {
  return *numbers(reader, names, 1, 1);
}

static double number_or_zero(Reader *reader, const char *names) {
  return *numbers(reader, names, 0, 1);
}

/* The first three columns of a matrix of three or four. */
static CfMatrix rotation_of(Reader *reader, const char *names, int columns) {
  const double *values = numbers(reader, names, columns * columns, columns * columns);
  CfMatrix rotation;
  for (int i = 0; i < 9; i++)
    rotation.at[i / 3][i % 3] = values[i / 3 * columns + i % 3];
  const CfMatrix square = cf_product(rotation, cf_transposed(rotation));
  for (int i = 0; i < 9; i++)
    if (!(fabs(square.at[i / 3][i % 3] - cf_identity.at[i / 3][i % 3]) < 0.01))
      complain(reader, "%.*s holds no rotation", (int)strcspn(names, " "), names);
  return rotation;
}

static CfPose pose_of(Reader *reader, const char *name) {
  const double *values = numbers(reader, name, 16, 16);
  return (CfPose){rotation_of(reader, name, 4), {values[3], values[7], values[11]}};
}

static CfProjection projection_of(Reader *reader, const char *names, int columns) {
  const double *values = numbers(reader, names, 3 * columns, 3 * columns);
  return (CfProjection){{values[0], values[columns + 1]}, {values[2], values[columns + 2]}};
}

static void read_size(Reader *reader, CfLens *lens) {
  const char *pair = "resolution image_size imageSize";
  const double *both = numbers(reader, pair, find(reader, pair) ? 2 : 0, 2);
  const double width = both[0] ? both[0] : number_or_zero(reader, "image_width width");
  const double height = both[1] ? both[1] : number_or_zero(reader, "image_height height");
  if (MIN(width, height) < 0 || MAX(width, height) > UINT16_MAX || (width < 1) != (height < 1))
    complain(reader, "%gx%g is no size of a picture", width, height);
  lens->width = reader->problem ? 0 : (int)width;
  lens->height = reader->problem ? 0 : (int)height;
}

static bool is_one_of(const char *word, const char *const *words) {
  g_autofree char *lower = g_ascii_strdown(word, -1);
  return g_strv_contains(words, lower);
}

/* A list that states no length must have one that its model has. Zeros at its end do no harm. */
static void check_term_count(Reader *reader, const char *names, const char *model,
                             const CfLens *lens) {
  static const char *const short_models[] = {"plumb_bob", "radtan", "radial-tangential",
                                             "radial_tangential", NULL};
  int count = CF_LENS_TERMS;
  while (count > 0 && lens->terms[count - 1] == 0)
    count--;
  if (count > 5 && is_one_of(model, short_models) && stated_count(reader, names) == 0)
    complain(reader, "the distortion has %d numbers, but %s has 4 or 5%s", count, model,
             COMMA_HINT);
  /* They say how far the lens is off its axis, as a small share of the focal length. */
  if (!lens->is_fisheye && fmax(fabs(lens->terms[2]), fabs(lens->terms[3])) >= 1)
    complain(reader, "no lens has a tangential distortion of %g and %g%s", lens->terms[2],
             lens->terms[3], COMMA_HINT);
}

static void read_distortion(Reader *reader, const char *names, CfLens *lens) {
  static const char *const fisheyes[] = {"equidistant", "equi", "fisheye", "kannala_brandt", NULL};
  static const char *const plain[] = {"plumb_bob",         "rational_polynomial", "radtan", "none",
                                      "radial-tangential", "radial_tangential",   "",       NULL};
  const CfEntry *camera = find(reader, "camera_model");
  const CfEntry *model = find(reader, "distortion_model");
  const char *name = model && model->text ? model->text : "";
  if (camera && camera->text && g_ascii_strcasecmp(camera->text, "pinhole") != 0)
    complain(reader, "camera_model is \"%s\", and only pinhole is supported", camera->text);
  lens->is_fisheye = is_one_of(name, fisheyes) || number_or_zero(reader, "fisheye_model") != 0;
  if (!lens->is_fisheye && !is_one_of(name, plain))
    complain(reader, "distortion_model \"%s\" is neither radial-tangential nor equidistant", name);
  const int least = g_str_equal(name, "none") ? 0 : 4;
  memcpy(lens->terms, numbers(reader, names, least, lens->is_fisheye ? 4 : CF_LENS_TERMS),
         sizeof lens->terms);
  check_term_count(reader, names, name, lens);
  read_size(reader, lens);
}

/* As Kalibr and EuRoC list it. */
static CfLens listed_lens(Reader *reader) {
  CfLens lens = {0};
  read_distortion(reader, "distortion_coeffs distortion_coefficients", &lens);
  const double *values = numbers(reader, "intrinsics", 4, 4);
  lens.projection = (CfProjection){{values[0], values[1]}, {values[2], values[3]}};
  return lens;
}

static CfLens matrix_lens(Reader *reader, const char *matrix, const char *distortion) {
  CfLens lens = {.projection = projection_of(reader, matrix, 3)};
  read_distortion(reader, distortion, &lens);
  return lens;
}

static const double METRE = 1000;

static const char *const OPENCV_MATRICES[] = {"M1 K1 cameraMatrix1", "M2 K2 cameraMatrix2"};
static const char *const SINGLE_MATRIX = "camera_matrix cameraMatrix K";

static void read_opencv(Reader *reader, CfCalibration *out) {
  static const char *const terms[] = {"D1 distCoeffs1", "D2 distCoeffs2"};
  out->cameras = 2;
  for (int i = 0; i < 2; i++)
    out->lenses[i] = matrix_lens(reader, OPENCV_MATRICES[i], terms[i]);
  const CfEntry *rotation = find(reader, "R");
  if (rotation && rotation->count == 3)
    out->pose.rotation =
        cf_rotation((CfRay){rotation->numbers[0], rotation->numbers[1], rotation->numbers[2]});
  else
    out->pose.rotation = rotation_of(reader, "R", 3);
  const double *shift = numbers(reader, "T", 3, 3);
  out->pose.shift = (CfRay){shift[0], shift[1], shift[2]};
  /* For cameras above each other, OpenCV aligns the columns. */
  out->is_rectified = find(reader, "R1 R2 P1 P2") && fabs(shift[0]) > fabs(shift[1]);
  for (int i = 0; i < 2 && out->is_rectified; i++) {
    out->rotations[i] = rotation_of(reader, i ? "R2" : "R1", 3);
    out->projections[i] = projection_of(reader, i ? "P2" : "P1", 4);
  }
}

/* One camera of ROS or of OpenCV. Returns how far it lies to the right, in metres. */
static double read_single(Reader *reader, int i, CfCalibration *out) {
  const char *projection = "projection_matrix P";
  out->lenses[i] = matrix_lens(reader, SINGLE_MATRIX, "distortion_coefficients distCoeffs D");
  out->is_rectified = out->cameras == 2 || find(reader, projection);
  if (!out->is_rectified)
    return 0;
  out->rotations[i] = rotation_of(reader, "rectification_matrix R", 3);
  out->projections[i] = projection_of(reader, projection, 4);
  return -numbers(reader, projection, 12, 12)[3] / out->projections[i].focal.x;
}

static void read_ros(Reader *reader, GHashTable *const tables[2], bool is_swapped,
                     CfCalibration *out) {
  double places[2] = {0};
  for (int i = 0; i < out->cameras; i++) {
    reader->tables[0] = reader->tables[1] = tables[i];
    places[i] = read_single(reader, i, out);
  }
  if (out->cameras == 1)
    return;
  if (!is_swapped && !(places[1] > places[0]))
    complain(reader, "by their projection_matrix, the second camera is not to the right of the "
                     "first; give the left camera's file first or set cameras=1,0, and use a "
                     "stereo calibration");
  const CfMatrix back = cf_transposed(out->rotations[1]);
  out->pose = (CfPose){cf_product(back, out->rotations[0]),
                       cf_applied(&back, (CfRay){places[0] - places[1], 0, 0})};
  out->baseline = METRE * fabs(places[1] - places[0]);
}

static void set_metric_pose(CfCalibration *out, const CfPose into_cameras[2]) {
  out->pose = cf_chained(into_cameras[1], cf_inverted(into_cameras[0]));
  out->baseline = METRE * cf_length(out->pose.shift);
}

static void read_euroc(Reader *reader, GHashTable *const tables[2], CfCalibration *out) {
  CfPose poses[2];
  for (int i = 0; i < out->cameras; i++) {
    reader->tables[0] = reader->tables[1] = tables[i];
    out->lenses[i] = listed_lens(reader);
    if (out->cameras == 2)
      poses[i] = cf_inverted(pose_of(reader, "T_BS"));
  }
  if (out->cameras == 2)
    set_metric_pose(out, poses);
}

/* From the first camera of the chain, or else from the IMU, into camera `index`. */
static CfPose kalibr_pose(Reader *reader, int index, bool is_chained) {
  CfPose pose = {.rotation = cf_identity};
  for (int i = 1; i <= index && is_chained; i++) {
    enter(reader, "cam%d/", i);
    pose = cf_chained(pose_of(reader, "T_cn_cnm1"), pose);
  }
  enter(reader, "cam%d/", index);
  if (is_chained)
    return pose;
  return find(reader, "T_cam_imu") ? pose_of(reader, "T_cam_imu")
                                   : cf_inverted(pose_of(reader, "T_imu_cam"));
}

static void read_indices(Reader *reader, const char *cameras, guint64 indices[2]) {
  g_auto(GStrv) words = g_strsplit(cameras ? cameras : "", ",", -1);
  if (g_strv_length(words) != 2 ||
      !g_ascii_string_to_unsigned(g_strstrip(words[0]), 10, 0, UINT8_MAX, &indices[0], NULL) ||
      !g_ascii_string_to_unsigned(g_strstrip(words[1]), 10, 0, UINT8_MAX, &indices[1], NULL) ||
      indices[0] == indices[1])
    complain(reader, "cameras=\"%s\" must be two different numbers, as in 0,1",
             cameras ? cameras : "");
}

static void read_kalibr(Reader *reader, const char *cameras, CfCalibration *out) {
  guint64 indices[2] = {0};
  read_indices(reader, cameras, indices);
  const bool is_chained =
      find(reader, "cam1/T_cn_cnm1") || !find(reader, "cam0/T_cam_imu cam0/T_imu_cam");
  const bool has_second = find(
      reader, "cam1/intrinsics cam1/T_cn_cnm1 cam1/T_cam_imu cam1/T_imu_cam cam1/camera_model");
  out->cameras = has_second || indices[0] > 0 || indices[1] > 1 ? 2 : 1;
  CfPose poses[2];
  for (int i = 0; i < out->cameras; i++) {
    enter(reader, "cam%d/", (int)indices[i]);
    out->lenses[i] = listed_lens(reader);
    poses[i] = kalibr_pose(reader, (int)indices[i], is_chained);
  }
  if (out->cameras == 2)
    set_metric_pose(out, poses);
}

/* A ZED's sizes are different crops of its sensor, from the smallest up. */
static const struct {
  const char *name;
  int width, height;
} zed_sizes[] = {{"VGA", 672, 376},   {"SVGA", 960, 600},      {"HD", 1280, 720},
                 {"FHD", 1920, 1080}, {"FHD1200", 1920, 1200}, {"2K", 2208, 1242}};

/* The file's size that is nearest in shape, and of those in width. -1 if it has none. */
static int zed_size_for(Reader *reader, const CfCalibrationSource *source) {
  int best = -1;
  double least = INFINITY;
  for (int i = 0; i < (int)G_N_ELEMENTS(zed_sizes); i++) {
    const double wider = log((double)zed_sizes[i].width / source->width);
    const double distance =
        fabs(wider) + 1000 * fabs(wider - log((double)zed_sizes[i].height / source->height));
    g_autofree char *key = g_strdup_printf("LEFT_CAM_%s/fx", zed_sizes[i].name);
    if (find(reader, key) && distance < least) {
      least = distance;
      best = i;
    }
  }
  return best;
}

static double zed_number(Reader *reader, const char *key, const char *size, int least) {
  g_autofree char *names = g_strdup_printf("%s_%s %s", key, size, key);
  return *numbers(reader, names, least, 1);
}

/* Four terms without p1 are those of a fisheye. */
static void read_zed_terms(Reader *reader, CfLens *lens) {
  static const char *const plain[] = {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", NULL};
  static const char *const fisheye[] = {"k1", "k2", "k3", "k4", NULL};
  lens->is_fisheye = find(reader, "k4") && !find(reader, "p1 k5");
  const char *const *terms = lens->is_fisheye ? fisheye : plain;
  for (int i = 0; terms[i]; i++)
    lens->terms[i] = *numbers(reader, terms[i], i < 2, 1);
}

static void read_zed(Reader *reader, int size, CfCalibration *out) {
  const char *name = zed_sizes[size].name;
  out->cameras = 2;
  for (int i = 0; i < 2; i++) {
    CfLens *lens = &out->lenses[i];
    enter(reader, "%s_CAM_%s/", i ? "RIGHT" : "LEFT", name);
    *lens = (CfLens){{{number(reader, "fx"), number(reader, "fy")},
                      {number(reader, "cx"), number(reader, "cy")}},
                     zed_sizes[size].width,
                     .height = zed_sizes[size].height};
    /* Newer files have the true lens here, and under each size only five terms that come near it.
     */
    enter(reader, "%s_DISTO/", i ? "RIGHT" : "LEFT");
    if (number_or_zero(reader, "k1") == 0)
      enter(reader, "%s_CAM_%s/", i ? "RIGHT" : "LEFT", name);
    read_zed_terms(reader, lens);
  }
  enter(reader, "STEREO/");
  out->pose.shift = (CfRay){-number(reader, "Baseline"), zed_number(reader, "TY", name, 0),
                            zed_number(reader, "TZ", name, 0)};
  out->pose.rotation =
      cf_rotation((CfRay){zed_number(reader, "RX", name, 1), zed_number(reader, "CV", name, 1),
                          zed_number(reader, "RZ", name, 1)});
  out->baseline = cf_length(out->pose.shift);
}

static void swap_cameras(CfCalibration *calibration) {
  const CfCalibration was = *calibration;
  calibration->pose = cf_inverted(was.pose);
  for (int i = 0; i < 2; i++) {
    calibration->lenses[i] = was.lenses[1 - i];
    calibration->rotations[i] = was.rotations[1 - i];
    calibration->projections[i] = was.projections[1 - i];
  }
}

static void read_any(Reader *reader, const CfCalibrationSource *source, CfCalibration *out) {
  GHashTable *const tables[] = {reader->tables[0], reader->tables[1]};
  const int zed_size = zed_size_for(reader, source);
  out->cameras = tables[1] ? 2 : 1;
  const bool is_chain = zed_size < 0 && find(reader, "cam0/intrinsics cam0/camera_model");
  const bool is_swapped =
      !is_chain &&
      g_regex_match_simple("^ *1 *, *0 *$", source->cameras ? source->cameras : "", G_REGEX_RAW, 0);
  if (zed_size >= 0)
    read_zed(reader, zed_size, out);
  else if (is_chain)
    read_kalibr(reader, source->cameras, out);
  else if (find(reader, "intrinsics T_BS"))
    read_euroc(reader, tables, out);
  else if (find(reader, OPENCV_MATRICES[0]) || find(reader, "R1 P1") ||
           (find(reader, "R") && find(reader, "T")))
    read_opencv(reader, out);
  else if (find(reader, SINGLE_MATRIX) || find(reader, "image_width"))
    read_ros(reader, tables, is_swapped, out);
  else
    complain(reader, "a camera matrix is missing. There is no M1 or K1 (OpenCV), camera_matrix "
                     "(ROS), intrinsics (EuRoC), cam0 (Kalibr) or [LEFT_CAM_HD] (ZED)");
  if (is_swapped && out->cameras == 2)
    swap_cameras(out);
}

static void check(Reader *reader, const CfCalibration *calibration) {
  for (int i = 0; i < calibration->cameras; i++) {
    const CfPoint focal = calibration->lenses[i].projection.focal;
    const CfPoint rectified = calibration->is_rectified ? calibration->projections[i].focal : focal;
    if (!(MIN(MIN(focal.x, focal.y), MIN(rectified.x, rectified.y)) > 0))
      complain(reader, "a focal length is not above 0");
  }
  if (calibration->cameras == 2 && !isnormal(cf_length(calibration->pose.shift)))
    complain(reader, "both cameras are in the same place, so there is no baseline");
}

bool cf_calibration_load(const CfCalibrationSource *source, CfCalibration *calibration,
                         GError **error) {
  g_autoptr(GHashTable) first = cf_calibration_file_read(source->paths[0], error);
  g_autoptr(GHashTable) second =
      first && source->paths[1] ? cf_calibration_file_read(source->paths[1], error) : NULL;
  if (!first || (source->paths[1] && !second)) {
    g_prefix_error(error, "Cannot use \"%s\" as a calibration: ", source->paths[first != NULL]);
    return false;
  }
  Reader reader = {.tables = {first, second}};
  *calibration = (CfCalibration){0};
  read_any(&reader, source, calibration);
  check(&reader, calibration);
  g_free(reader.section);
  g_autofree char *problem = reader.problem;
  if (problem)
    g_set_error(error, CF_ERROR, CF_ERROR_FILE, "Cannot use \"%s%s%s\" as a calibration: %s.",
                source->paths[0], second ? "\" and \"" : "", second ? source->paths[1] : "",
                problem);
  return !problem;
}
