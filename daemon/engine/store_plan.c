#include "daemon/engine/store_plan.h"

#include <stdio.h>
#include <string.h>

#include "daemon/engine/append_plan.h"
#include "ops/plan/arguments.h"

bool job_check_for_group(struct job *job) {
    const struct field *field = request_find(&job->request, "a");
    if (!job_only_copies(job) || job->append.is_wanted || !field || field->kind != FIELD_TEXT ||
        request_find(&job->request, "store"))
        return true;
    const char *name;
    const struct group *group;
    struct error not_a_name;
    if (!field_as_option(field, &name, &job->context))
        return false;
    if (!array_reference_check(name, &not_a_name))
        return true;
    if (!job->catalog.find_group(&job->catalog, name, &group, &job->error))
        return fail_within(&job->error, "a: ");
    if (group) {
        job->group.kind = job->op == op_get ? GROUP_FETCH_FILE : GROUP_FETCH_REPLY;
        job->group.fetched = job->found->stored; /* the only one so far */
        group_transfer_describe(&job->group, job->group.fetched);
    }
    return true;
}

bool job_needs_store_plan(const struct job *job) {
    return job->append.is_wanted || job->group.kind != GROUP_NONE;
}

/* An append is planned as a PUT, but has fewer options. A name with a dot is a table's option, and
 * is checked later. */
static bool check_append_options(struct job *job) {
    struct option_set options = op_request_options(op_put);
    options.has[OPTION_STORE] = options.has[OPTION_TTL] = false;
    for (const struct field *field = job->request.first; field; field = field->next)
        if (strcmp(field->name, "a") != 0 && !strchr(field->name, '.') &&
            option_find(&options, field->name) == OPTION_END)
            return option_refuse("an append", &options, field->name, &job->error);
    return true;
}

static bool plan_group(struct job *job, const struct arguments *arguments) {
    static const struct program no_kernels;
    struct job_options *options = &job->plan.options;
    job->plan.program = &no_kernels;
    if (request_find(&job->request, "dtype"))
        return fail(&job->error, ERROR_BAD_OPTION, "a group takes no 'dtype'");
    if (!arguments_check_tables(arguments))
        return false;
    if (job->group.kind == GROUP_STORE) {
        const char *name = arguments->options.of[OPTION_STORE].text;
        if (arguments->operands)
            return fail(&job->error, ERROR_BAD_OPERAND, "the body is a group, so it takes no 'a'");
        snprintf(job->group.name, sizeof job->group.name, "%s", name);
        return array_name_check(name, &job->error);
    }
    const enum format accepted = job->accepts_safetensors ? FORMAT_SAFETENSORS : job->accept;
    const enum format asked = options->format ? options->format : accepted;
    options->format = FORMAT_SAFETENSORS;
    return !asked || asked == FORMAT_SAFETENSORS ||
           fail(&job->error, ERROR_NOT_ACCEPTABLE,
                "'%s' is a group, which comes only as safetensors, and not as %s", job->group.name,
                format_name(asked));
}

bool job_plan_for_store(struct job *job) {
    struct graph graph = {.context = &job->context};
    struct arguments arguments = {
        .request = &job->request, .graph = &graph, .catalog = &job->catalog};
    if (job->append.is_wanted && !check_append_options(job))
        return false;
    arguments.options.given.has[OPTION_STORE] = job->append.is_wanted; /* plan_append sets it */
    if (!arguments_read_fields(&arguments, job->group.fetched ? op_get : op_put))
        return false;
    const union option_value *of = arguments.options.of;
    job->plan = (struct plan){.state = PLAN_READY,
                              .options = {.format = of[OPTION_FORMAT].format,
                                          .ttl = of[OPTION_TTL].seconds,
                                          .timeout = of[OPTION_TIMEOUT].seconds},
                              .planner = &job->engine->planner};
    return job->append.is_wanted ? plan_append(job, &arguments) : plan_group(job, &arguments);
}
