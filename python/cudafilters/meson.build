fs = import('fs')
package = ['__init__.py', '_arrays.py', '_camera.py', '_dlpack.py', '_filters.py', '_job.py', '_library.py',
  '_natures.py', '_parameters.py', '_recent.py', '_running.py', '_stream.py', '_windows.py', 'ndimage.py', 'py.typed']
library_name = fs.name(cudafilters_library.full_path())

# The package reads where its library lies from a file. Here, PYTHONPATH=build/python finds both.
foreach name : package
  configure_file(input: name, output: name, copy: true)
endforeach
configure_file(input: 'library.in', output: 'library', configuration: {'path': '../../lib' / library_name})

if get_option('wheel')
  package_dir = import('python').find_installation(pure: true).get_install_dir() / 'cudafilters'
  installed_library = '../.cudafilters.mesonpy.libs' / library_name
else
  package_dir = get_option('datadir') / 'cudafilters' / 'cudafilters'
  installed_library = get_option('prefix') / get_option('libdir') / library_name
endif
install_data(package, install_dir: package_dir, install_tag: 'runtime')
install_data(
  configure_file(input: 'library.in', output: 'library.installed', configuration: {'path': installed_library}),
  rename: 'library', install_dir: package_dir, install_tag: 'runtime')
