curl = dependency('libcurl', version: '>=7.84')

client = static_library('client', 'c/binary.c', 'c/calls.c', 'c/client.c', 'c/http.c', 'c/layout.c',
  'c/region.c', 'c/reply.c', 'c/report.c', 'c/sharing.c',
  dependencies: [proto, curl], gnu_symbol_visibility: 'hidden')

libarrayd = shared_library('arrayd', link_whole: client, dependencies: [proto, curl],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'c/exports.map',
  link_depends: 'c/exports.map', version: meson.project_version(), install: true)
install_headers('c/arrayd.h')
import('pkgconfig').generate(name: 'arrayd', description: 'A client of the arrayd daemon',
  libraries: ['-L${libdir}', '-larrayd'])

# It carries the library inside, so that it runs wherever it is copied.
arrayctl = executable('arrayctl', 'c/arrayctl/arguments.c', 'c/arrayctl/documents.c',
  'c/arrayctl/files.c', 'c/arrayctl/headings.c', 'c/arrayctl/main.c', 'c/arrayctl/progress.c',
  'c/arrayctl/quit.c', 'c/arrayctl/terminal.c',
  link_with: client, dependencies: [proto, cjson, curl], install: true)
install_man('c/arrayctl/arrayctl.1')
install_data('c/arrayctl/completion.bash', rename: 'arrayctl',
  install_dir: get_option('datadir') / 'bash-completion/completions')

# tests/clients/test_client_c.py runs it against daemons. It sees only what an outside program would.
library_check = executable('library_check', '../tests/clients/library_check.c', include_directories: 'c',
  link_with: libarrayd, dependencies: dependency('cmocka', required: false, disabler: true))
