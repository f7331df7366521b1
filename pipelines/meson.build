command_dir = get_option('prefix') / get_option('datadir') / 'cudafilters'
install_subdir('command', install_dir: command_dir, exclude_directories: '__pycache__')
configure_file(input: 'cudafilters.in', output: 'cudafilters',
  configuration: {'plugin_dir': get_option('prefix') / plugin_dir, 'python_dir': command_dir},
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
