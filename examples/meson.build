executable('live-property', 'live-property.c',
  dependencies: dependency('gstreamer-app-1.0', include_type: 'system'))
executable('float-flare', 'float-flare.c', dependencies: cudafilters)
executable('own-detector', 'own-detector.c',
  dependencies: [gst_video, dependency('gstreamer-app-1.0', include_type: 'system')])
