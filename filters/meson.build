png = dependency('libpng', include_type: 'system')
yaml = dependency('yaml-0.1', include_type: 'system')

filters_library = static_library('cf-filters',
  files(
    'blur/blur.c',
    'denoise/denoise.c',
    'denoise/nlm.c',
    'denoise/survey.c',
    'flare/convolver.c',
    'flare/flare.c',
    'flare/light.c',
    'flare/psf.c',
    'median/median.c',
    'stereo/calibration-file.c',
    'stereo/calibration.c',
    'stereo/cost.c',
    'stereo/lens.c',
    'stereo/pack.c',
    'stereo/rectification.c',
    'stereo/rectify.c',
    'stereo/stereo.c',
    'stereo/views.c',
  ),
  include_directories: root,
  dependencies: [glib, libm, png, yaml],
  gnu_symbol_visibility: 'hidden',
  pic: true)
