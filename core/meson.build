core_library = static_library('cf-core',
  files(
    'border.c',
    'device.c',
    'filter.c',
    'frame.c',
    'parallel.c',
    'params.c',
    'settings.c',
  ),
  include_directories: root,
  dependencies: [glib, libm],
  gnu_symbol_visibility: 'hidden',
  pic: true)
