libav = [dependency('libavformat', include_type: 'system', required: get_option('command'))]
if not libav[0].found()
  subdir_done()
endif
foreach name : ['libavcodec', 'libavfilter', 'libavutil']
  libav += dependency(name, include_type: 'system')
endforeach

# Only the command looks here, so these elements are no part of the public interface.
private_plugin_dir = get_option('libdir') / 'cudafilters'
shared_module('gstcudafilterscommand',
  'plugin/clock.c', 'plugin/decoder.c', 'plugin/plugin.c', 'plugin/sink.c', 'plugin/source.c',
  include_directories: root,
  dependencies: [gst, gst_video, libav, libm],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: private_plugin_dir)

command_dir = get_option('prefix') / get_option('datadir') / 'cudafilters'
install_subdir('cudafilters_command', install_dir: command_dir, exclude_directories: '__pycache__')
install_man('cudafilters.1')
configure_file(input: 'cudafilters.in', output: 'cudafilters',
  configuration: {
    'plugin_dirs': ':'.join([get_option('prefix') / plugin_dir, get_option('prefix') / private_plugin_dir]),
    'python_dir': command_dir,
  },
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
