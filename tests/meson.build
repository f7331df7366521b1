wrapped = ['g_try_malloc', 'g_free', 'aligned_alloc', 'free']
if have_cuda
  wrapped += ['cudaMalloc', 'cudaFree', 'cudaHostAlloc', 'cudaFreeHost', 'cudaStreamCreate',
    'cudaLaunchKernelExC', 'cudaEventSynchronize',
    'cudaMemGetInfo', 'cudaDeviceGetAttribute']
endif

test_dependencies = [elements]
foreach name : ['check', 'allocators', 'app', 'controller']
  test_dependencies += dependency('gstreamer-@0@-1.0'.format(name), include_type: 'system')
endforeach

# A suite is named for its element or topic. `tests/run flare` also runs flare-psf and the like.
family_suites = {
  'blur': 'blur/blur.c',
  'median': 'median/median.c',
  'median-motion': 'median/moving.c',
  'motion': 'motion/motion.c',
  'nlm': 'denoise/nlm.c',
  'nlm-defaults': 'denoise/nlm-defaults.c',
  'denoise': 'denoise/denoise.c',
  'denoise-harm': 'denoise/harm.c',
  'denoise-noise': 'denoise/noise.c',
  'denoise-steps': 'denoise/steps.c',
  'flare': 'flare/flare.c',
  'flare-adapt': 'flare/exposure.c',
  'flare-psf': 'flare/psf.c',
  'redact': 'redact/pixels.c',
  'redact-files': 'redact/files.c',
  'redact-follow': 'redact/follow.c',
  'redact-stream': 'redact/stream.c',
  'rectify': 'stereo/rectify.c',
  'stereo': 'stereo/stereo.c',
  'stereo-scenes': 'stereo/scenes.c',
  'stereo-stability': 'stereo/stability.c',
  'stereocost': 'stereo/cost.c',
  'stereopack': 'stereo/pack.c',
}
suites = family_suites + {
  'element': 'plugin/element.c',
  'formats': 'plugin/formats.c',
  'time': 'plugin/time.c',
  'memory': 'plugin/memory.c',
  'neighbours': 'plugin/neighbours.c',
  'failure': 'plugin/failure.c',
  'storm': 'plugin/storm.c',
  'log': 'plugin/log.c',
  'cards': 'plugin/cards.c',
  'soak': 'plugin/soak.c',
  'array': 'array/array.c',
  'library': 'lib/library.c',
  'library-frames': 'lib/frames.c',
}

test_sources = files(
  'main.c',
  'flare/light.c',
  'stereo/matcher.c',
  'support/buffer.c',
  'support/device.c',
  'support/elements.c',
  'support/faults.c',
  'support/harness.c',
  'support/picture.c',
  'support/pipeline.c',
)
foreach name, source : suites
  test_sources += files(source)
endforeach

wrapping = '-Wl,--wrap=' + ',--wrap='.join(wrapped)
tests = executable('cudafilters-tests', test_sources, library_sources,
  dependencies: test_dependencies,
  override_options: ['optimization=1'],
  link_args: wrapping)

foreach name, source : suites
  if name == 'soak'
    test(name, tests, args: name, suite: name, timeout: 1800, is_parallel: false)
  elif name != 'cards' or have_cuda
    test(name, tests, args: name, suite: [name, name.split('-')[0]], timeout: 900)
  endif
endforeach
add_test_setup('usual', exclude_suites: 'soak', is_default: true)

# The same objects again, running the clones for processors without AVX2, and without AVX-512.
if host_machine.cpu_family() == 'x86_64' and cc.get_id() == 'gcc' and get_option('b_sanitize') == 'none'
  older_cpus = {
    'plain': family_suites.keys() + ['formats', 'library', 'array'],
    'avx2': ['blur', 'median', 'nlm', 'stereo'],
  }
  foreach cpu, suites : older_cpus
    older_tests = executable('cudafilters-tests-' + cpu, 'support/older-cpu.c',
      c_args: '-DHAS_AVX2=@0@'.format((cpu == 'avx2').to_int()),
      objects: tests.extract_all_objects(recursive: false),
      dependencies: test_dependencies,
      link_args: wrapping + ',--wrap=__cpu_indicator_init')
    test(cpu + '-cpu', older_tests, args: suites,
      env: {'CK_RUN_CASE': 'cpu', 'CUDAFILTERS_SKIP_SCORES': '1', 'GST_CHECKS_IGNORE': 'full_range*,the_largest*'},
      suite: cpu + '-cpu', timeout: 900,
      priority: 1)
  endforeach
endif

# Python cannot load a plugin that was built with a sanitizer.
if get_option('b_sanitize') == 'none'
  foreach suite : ['manual', 'command', 'command_ways', 'package', 'ndimage', 'calibrations', 'grain', 'released', 'layout', 'toolkits']
    test(suite, find_program(suite + '.py'), suite: suite, timeout: 900, priority: 1,
      env: {'CUDAFILTERS_BUILD': meson.project_build_root()})
  endforeach
endif
