/* One table of flags drives the command line, the environment and --help. */
#include "daemon/common/config.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/number.h"
#include "daemon/common/machine.h"

enum flag_kind {
    SWITCH,
    ACTION,
    TEXT_ACTION,
    TEXT,
    TEXTS,
    COUNT,
    SIZE,
    SECONDS
};

struct flag {
    const char *name, *value;
    enum flag_kind kind; /* the environment cannot set either kind of action */
    size_t offset;
    const char *help;
    double least, most;
};

#define AT(member) offsetof(struct config, member)

/* clang-format off */
static const struct flag flags[] = {
    {"listen", "ADDRESS", TEXTS, AT(listen),
     "serve HTTP on HOST:PORT or unix:PATH; repeatable (port 8742 on loopback)", 0, 0},
    {"listen-binary", "ADDRESS", TEXTS, AT(listen_binary),
     "serve the binary socket there; repeatable (off)", 0, 0},
    {"backend", "NAME", TEXT, AT(backend),
     "cuda, cpu, or auto: the CPU only where there is no NVIDIA GPU (auto)", 0, 0},
    {"gpu", "N", COUNT, AT(gpu), "which GPU to use (0)", 0, INT_MAX},
    {"streams", "N", COUNT, AT(streams),
     "streams, a third of them kept for small jobs (3 to 9, by core count)", 1, MAX_STREAMS},
    {"state-dir", "DIR", TEXT, AT(state_dir),
     "where stored arrays live ($STATE_DIRECTORY, else $XDG_STATE_HOME/arrayd)", 0, 0},
    {"cache-dir", "DIR", TEXT, AT(cache_dir),
     "where compiled kernels are kept ($CACHE_DIRECTORY, else $XDG_CACHE_HOME/arrayd)", 0, 0},
    {"compile", "WHEN", TEXT, AT(compile),
     "background: jobs run unfused until their kernels are compiled; or wait (background)", 0, 0},
    {"token-file", "FILE", TEXT, AT(token_file),
     "require one of its tokens, given as lines of NAME TOKEN; SIGHUP reloads it", 0, 0},
    {"tls-cert", "FILE", TEXT, AT(tls_cert), "serve HTTPS on TCP with this PEM chain", 0, 0},
    {"tls-key", "FILE", TEXT, AT(tls_key), "the certificate's private key", 0, 0},
    {"allow-plaintext", "", SWITCH, AT(allow_plaintext),
     "listen beyond loopback without TLS", 0, 0},
    {"allow-host", "NAME", TEXTS, AT(allow_host),
     "accept this Host without tokens; repeatable", 0, 0},
    {"allow-origin", "ORIGIN", TEXTS, AT(allow_origin),
     "let web pages from this origin, or * for any, call the daemon; repeatable", 0, 0},
    {"max-body", "SIZE", SIZE, AT(max_body),
     "the largest request (a quarter of --host-memory)", 1, 0x1p60},
    {"host-memory", "SIZE", SIZE, AT(host_memory),
     "memory for requests and replies (half of the machine's)", 0x1p24, 0x1p60},
    {"max-shared", "SIZE", SIZE, AT(max_shared),
     "clients' shared memory; 0 for none (a quarter of --host-memory)", 0, 0x1p60},
    {"gpu-memory", "SIZE", SIZE, AT(gpu_memory),
     "memory for jobs and arrays (90% of what is free; CPU: a third of RAM)", 0x1p20, 0x1p60},
    {"max-queue", "N", COUNT, AT(max_queue),
     "waiting jobs, for each token name and lane (1024 for each core)", 1, INT_MAX},
    {"max-job-seconds", "S", SECONDS, AT(max_job_seconds),
     "refuse a job that is estimated to take longer (300)", 1e-3, 1e9},
    {"max-stored", "SIZE", SIZE, AT(max_stored),
     "stored arrays, for each token name (half of the disk)", 1, 0x1p60},
    {"max-cache", "SIZE", SIZE, AT(max_cache),
     "compiled kernels on disk; 0 keeps none (256M)", 0, 0x1p60},
    {"idle-seconds", "S", SECONDS, AT(idle_seconds),
     "close a silent connection, and give cached memory back, after this (60)", 0.1, 86400},
    {"drain-seconds", "S", SECONDS, AT(drain_seconds),
     "how long accepted jobs may run on after SIGTERM (30)", 0, 86400},
    {"log-jobs", "", SWITCH, AT(log_jobs), "log every job, and not only failures", 0, 0},
    {"backup", "DIR", TEXT_ACTION, AT(backup),
     "copy --state-dir, which may be in use, to this new directory, and exit", 0, 0},
    {"self-test", "", ACTION, AT(self_test), "check the GPU against the CPU, and exit", 0, 0},
    {"version", "", ACTION, AT(version), "print the version, and exit", 0, 0},
    {"help", "", ACTION, AT(help), "print this, and exit", 0, 0},
};
/* clang-format on */

static bool takes_value(const struct flag *flag) {
    return flag->kind != SWITCH && flag->kind != ACTION;
}

static bool parse_switch(const char *text, bool *value, struct error *error) {
    static const struct {
        const char *text;
        bool value;
    } spellings[] = {{"0", false}, {"false", false}, {"no", false}, {"off", false},
                     {"1", true},  {"true", true},   {"yes", true}, {"on", true}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(text, spellings[i].text) == 0) {
            *value = spellings[i].value;
            return true;
        }
    return fail(error, ERROR_BAD_OPTION, "'%.40s' is neither true nor false", text);
}

/* What K, M, G or T multiplies by, with or without "B" or "iB"; 0 for anything else. */
static double size_unit(const char *suffix) {
    static const char letters[] = "KMGT";
    if (!*suffix)
        return 1;
    const char *letter = strchr(letters, toupper((unsigned char)*suffix));
    const char *rest = suffix + 1;
    if (!letter || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        return 0;
    return pow(1024, (double)(letter - letters + 1));
}

static bool parse_amount(const struct flag *flag, const char *text, double *amount,
                         struct error *error) {
    const bool is_size = flag->kind == SIZE;
    const size_t digits = is_size ? strspn(text, "0123456789.") : strlen(text);
    const double unit = size_unit(text + digits);
    struct number number;
    if (!unit || !number_parse((struct span){text, digits}, &number) ||
        number.kind == NUMBER_BOOL || (flag->kind == COUNT && number.kind != NUMBER_INTEGER))
        return fail(error, ERROR_BAD_OPTION, "'%.40s' is not %s", text,
                    is_size               ? "a size such as 512M or 8G"
                    : flag->kind == COUNT ? "a whole number"
                                          : "a number of seconds");
    *amount = number.real * unit;
    if (*amount >= flag->least && *amount <= flag->most)
        return true;
    if (is_size)
        return fail(error, ERROR_BAD_OPTION, "%.40s is not between %s and %s", text,
                    size_text((size_t)flag->least).text, size_text((size_t)flag->most).text);
    return fail(error, ERROR_BAD_OPTION, "%.40s is not between %.10g and %.10g", text, flag->least,
                flag->most);
}

static bool set_flag(struct config *config, const struct flag *flag, const char *text,
                     struct error *error) {
    void *member = (char *)config + flag->offset;
    if (!takes_value(flag))
        return parse_switch(text, member, error);
    if (flag->kind == TEXT || flag->kind == TEXT_ACTION) {
        *(const char **)member = text;
        return true;
    }
    if (flag->kind == TEXTS) {
        struct strings *strings = member;
        if (strings->count == MAX_REPEATS)
            return fail(error, ERROR_BAD_OPTION, "given more than %d times", MAX_REPEATS);
        strings->items[strings->count++] = text;
        return true;
    }
    double amount;
    if (!parse_amount(flag, text, &amount, error))
        return false;
    if (flag->kind == COUNT)
        *(int *)member = (int)amount;
    else if (flag->kind == SIZE)
        *(size_t *)member = (size_t)amount;
    else
        *(double *)member = amount;
    return true;
}

static const struct flag *find_flag(const char *argument, struct error *error) {
    const size_t dashes = strspn(argument, "-");
    const struct span name = {argument + dashes, strcspn(argument + dashes, "=")};
    struct suggestion nearest = {.typed = name.data};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (dashes == 2 && span_is(name, flags[i].name))
            return &flags[i];
        suggestion_offer(&nearest, flags[i].name);
    }
    error_set(error, ERROR_BAD_OPTION, "unknown flag '%.60s': did you mean --%s? --help lists them",
              argument, nearest.best);
    return NULL;
}

static bool read_arguments(struct config *config, int argc, char **argv, bool *given,
                           struct error *error) {
    for (int i = 1; i < argc; i++) {
        const struct flag *flag = find_flag(strcmp(argv[i], "-h") == 0 ? "--help" : argv[i], error);
        if (!flag)
            return false;
        const char *equals = strchr(argv[i], '=');
        const char *value = "true";
        if (equals)
            value = equals + 1;
        else if (takes_value(flag))
            value = argv[++i]; /* NULL after the last argument */
        if (!value || !*value)
            return fail(error, ERROR_BAD_OPTION, "--%s needs a value", flag->name);
        if (!set_flag(config, flag, value, error))
            return fail_within(error, "--%s: ", flag->name);
        given[flag - flags] = true;
    }
    return true;
}

/* A variable gives a repeatable flag several values, separated by commas or spaces. */
static bool set_each(struct config *config, const struct flag *flag, const char *text,
                     struct error *error) {
    char *rest = arena_string(&config->arena, span_of(text), error);
    if (!rest)
        return false;
    for (const char *item; (item = strsep(&rest, ", "));)
        if (*item && !set_flag(config, flag, item, error))
            return false;
    return true;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_variable(struct config *config, const struct flag *flag, struct error *error) {
    char name[40];
    snprintf(name, sizeof name, "ARRAYD_%s", flag->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    const char *value = variable(name);
    if (!value)
        return true;
    const bool ok = flag->kind == TEXTS ? set_each(config, flag, value, error)
                                        : set_flag(config, flag, value, error);
    return ok || fail_within(error, "%s: ", name);
}

/* A directory, if its variable is set. A list of them ends with one that has no variable. */
struct usual_directory {
    const char *variable, *below;
};

static bool join_path(struct config *config, const char **path, const char *base, const char *below,
                      struct error *error) {
    char joined[PATH_MAX];
    snprintf(joined, sizeof joined, "%s%s", base, below);
    return (*path = arena_string(&config->arena, span_of(joined), error)) != NULL;
}

/* Unless `path` is given already, takes the first directory that is set. There may be none. */
static bool find_directory(struct config *config, const char **path,
                           const struct usual_directory *usual, struct error *error) {
    while (usual->variable && !variable(usual->variable))
        usual++;
    return *path || !usual->variable ||
           join_path(config, path, variable(usual->variable), usual->below, error);
}

static bool settle_state_dir(struct config *config, struct error *error) {
    static const struct usual_directory usual[] = {{"STATE_DIRECTORY", ""},
                                                   {"XDG_STATE_HOME", "/arrayd"},
                                                   {"HOME", "/.local/state/arrayd"},
                                                   {0}};
    return find_directory(config, &config->state_dir, usual, error) &&
           (config->state_dir ||
            fail(error, ERROR_BAD_OPTION, "HOME is not set: give --state-dir for stored arrays"));
}

/* Kernels get a folder of their own, since the driver may keep its cache in the same directory. */
static bool settle_compiling(struct config *config, struct error *error) {
    static const struct usual_directory usual[] = {
        {"CACHE_DIRECTORY", ""}, {"XDG_CACHE_HOME", "/arrayd"}, {"HOME", "/.cache/arrayd"}, {0}};
    config->waits_for_compiler = strcmp(config->compile, "wait") == 0;
    if (!config->waits_for_compiler && strcmp(config->compile, "background") != 0)
        return fail(error, ERROR_BAD_OPTION, "--compile is '%.40s', and must be background or wait",
                    config->compile);
    return find_directory(config, &config->cache_dir, usual, error) &&
           (!config->cache_dir || config->max_cache == 0 ||
            join_path(config, &config->kernel_dir, config->cache_dir, "/kernels", error));
}

static struct config defaults(void) {
    const int cores = machine_cores();
    return (struct config){
        .backend = "auto",
        .compile = "background",
        .max_cache = 256 * MIB,
        .streams = MIN(MAX(cores * 3 / 8, 3), 9),
        .max_queue = 1024 * cores,
        .max_shared = SIZE_MAX, /* not set */
        .host_memory = machine_memory() / 2,
        .max_job_seconds = 300,
        .idle_seconds = 60,
        .drain_seconds = 30,
        .cores = cores,
        /* With few cores, a spinning thread would keep out the one that it waits for. */
        .may_spin = cores >= 8,
        .arena = {.allocator = &heap_allocator},
    };
}

bool config_read(struct config *config, int argc, char **argv, struct error *error) {
    *config = defaults();
    bool given[COUNT_OF(flags)] = {false};
    if (!read_arguments(config, argc, argv, given, error))
        return false;
    if (config->help || config->version)
        return true;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (!given[i] && flags[i].kind != ACTION && flags[i].kind != TEXT_ACTION &&
            !read_variable(config, &flags[i], error))
            return false;
    if (!config->tls_cert != !config->tls_key)
        return fail(error, ERROR_BAD_OPTION, "--tls-cert and --tls-key go together");
    if (!config->max_body)
        config->max_body = config->host_memory / 4;
    if (config->max_shared == SIZE_MAX)
        config->max_shared = config->host_memory / 4;
    return settle_state_dir(config, error) && settle_compiling(config, error);
}

void config_free(struct config *config) {
    arena_clear(&config->arena);
}

void config_print_help(FILE *file) {
    fputs("Usage: arrayd [flags]\n"
          "Runs array jobs on a GPU, for anything that can send an HTTP request.\n\n",
          file);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        fprintf(file, "  --%s%s%s\n        %s\n", flags[i].name, *flags[i].value ? " " : "",
                flags[i].value, flags[i].help);
    fputs("\n--some-flag is also the variable ARRAYD_SOME_FLAG; the flag wins.\n"
          "Sizes take K, M, G or T, as powers of 1024.\n",
          file);
}
