subdir('engine')
subdir('functions')
subdir('store')

daemon_sources = files(
  'device.c', 'main.c', 'self_test.c', 'service.c', 'signals.c',
  'common/config.c', 'common/log.c', 'common/machine.c', 'common/owner.c', 'common/workers.c',
  'monitor/metrics.c', 'monitor/timeline.c',
  'net/listener.c', 'net/loop.c', 'net/peer.c', 'net/record.c', 'net/server.c', 'net/socket_user.c',
  'net/tokens.c',
  'net/binary/binary.c', 'net/binary/call.c', 'net/binary/region_connection.c',
  'net/http/access.c', 'net/http/arrays.c', 'net/http/certificate.c', 'net/http/documents.c',
  'net/http/exchange.c', 'net/http/functions.c', 'net/http/http.c', 'net/http/instance.c',
  'net/http/models.c', 'net/http/openapi.c', 'net/http/route_common.c', 'net/http/routes.c',
  'net/http/status_page.c',
) + engine_sources + functions_sources + store_sources
daemon_needs = [cpu, cuda, threads, dependency('libmicrohttpd', version: '>=0.9.73'),
  dependency('gnutls'), dependency('libsystemd'), dependency('libxxhash')]

# In the order of daemon/net/assets.h.
assets = custom_target(output: 'assets.c', capture: true,
  input: ['assets/openapi.json', 'assets/status.html'],
  command: [find_program('../scripts/embed.sh'), 'daemon/net/assets.h', '@INPUT@'])

daemon = declare_dependency(
  link_whole: static_library('daemon', daemon_sources, assets, dependencies: daemon_needs),
  dependencies: daemon_needs,
)
