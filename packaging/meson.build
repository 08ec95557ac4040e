install_subdir(meson.project_source_root() / 'include/streampca', install_dir: get_option('includedir'))

# Named one by one: left alone, Meson would make Eigen private and write Boost's absolute path.
is_static = get_option('default_library') == 'static'
private_packages = ['libhwy', 'zlib']
foreach package : blas
  private_packages += package.name()
endforeach
private_libraries = ['-lboost_serialization', '-pthread']
import('pkgconfig').generate(
  name: 'streampca',
  description: 'Streaming principal component analysis',
  libraries: ['-L${libdir}', '-lstreampca'] + (is_static ? private_libraries : []),
  libraries_private: is_static ? [] : private_libraries,
  requires: ['eigen3'] + (is_static ? private_packages : []),
  requires_private: is_static ? [] : private_packages,
)

up_to_prefix = ['..', '..']
foreach folder : get_option('libdir').split('/')
  up_to_prefix += '..'
endforeach
cmake_folder = get_option('libdir') / 'cmake/streampca'
configure_file(
  input: 'streampcaConfig.cmake.in',
  output: 'streampcaConfig.cmake',
  configuration: {
    'UP_TO_PREFIX': '/'.join(up_to_prefix),
    'INCLUDEDIR': get_option('includedir'),
    'LIBRARY': import('fs').name(streampca.full_path()),
    'KIND': is_static ? 'STATIC' : 'SHARED',
    'PRIVATE_PACKAGES': ' '.join(private_packages),
  },
  format: 'cmake@',
  install_dir: cmake_folder,
)
configure_file(
  input: 'streampcaConfigVersion.cmake.in',
  output: 'streampcaConfigVersion.cmake',
  configuration: {'VERSION': meson.project_version()},
  format: 'cmake@',
  install_dir: cmake_folder,
)
