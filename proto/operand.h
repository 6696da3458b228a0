/* An operand once it is read, and the options that say how to read one from text. */
#pragma once

#include "base/array.h"
#include "base/number.h"

/* How to read a JSON list or a CSV table. The members are the options of the same names. */
struct reading {
    const char *operand; /* its name, for messages and notes */
    enum dtype dtype;    /* DTYPE_NONE: float64, or bool if all values are true or false */
    enum header_option {
        HEADER_DETECT,
        HEADER_PRESENT,
        HEADER_ABSENT
    } header;
    const char *columns;   /* names, positions or ranges, separated by commas; NULL for all */
    const char *na_values; /* separated by commas; may be NULL */
    size_t skiprows, skipfooter;
    enum {
        TOTALS_DETECT,
        TOTALS_SKIP,
        TOTALS_READ
    } totals;
    bool overrides_dtype; /* `dtype` also replaces the one in a JSON operand's own object */
    bool keeps_integers;  /* the sender did not choose `dtype`, which so may not round integers */
};

struct operand {
    enum operand_kind {
        OPERAND_ARRAY,
        OPERAND_NUMBER,
        OPERAND_STORED
    } kind;
    struct array array; /* binary data, and JSON with a dtype of its own, keep their type */
    bool untyped;       /* the array is a list or table that was given no type */
    struct number number;
    bool is_complex; /* `number` is only the real part */
    double imag;
    const char *stored; /* a name, not yet checked */
};
