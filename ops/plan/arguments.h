/* Sorts a request's fields into options and operands, and reads operands into a graph. */
#pragma once

#include "ops/graph/graph.h"
#include "ops/plan/catalog.h"
#include "ops/registry/registry.h"
#include "proto/request.h"

/* An operand of the request, or a stored array that it has named. */
struct argument {
    struct argument *next;
    const char *name;
    const struct field *field; /* NULL for a stored array */
    const struct value *plain,
        *converted; /* as read without `dtype` and with it; NULL until then */
};

/* Tells whether a program reads a name. */
struct name_reader {
    bool (*reads)(const void *program, const char *name);
    const void *program;
};

struct arguments {
    const struct request *request;
    struct graph *graph;
    struct catalog *catalog;
    struct name_reader program; /* zeroed for a single op */
    struct options options;
    struct argument *operands, *stored;
    const struct field *positional; /* the body's only array, until it has an operand's name */
    struct request_list *readings;  /* of operands that are lists or names, the latest first */
    bool used_dtype;
    bool keeps_integers; /* as in struct reading */
};

/* Needs the first three members set and the rest zeroed. */
bool arguments_read_fields(struct arguments *arguments, const struct op *op);

struct argument *arguments_find(const struct arguments *arguments, const char *name);

/* Makes the positional array the operand of that name. */
bool arguments_name_positional(struct arguments *arguments, const char *name);

/* Checks that the table options have tables to apply to, once every operand has its name. */
bool arguments_check_tables(const struct arguments *arguments);

const struct value *arguments_read(struct arguments *arguments, struct argument *operand,
                                   enum role role);
const struct value *arguments_read_stored(struct arguments *arguments, const char *name);

/* For a program that starts again with a new graph, in which operands must be converted anew. */
void arguments_forget_conversions(struct arguments *arguments);
