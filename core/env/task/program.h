// Compiled expressions, and the programs that run them. Running allocates nothing.
#pragma once

#include "core/base/error.h"
#include "core/env/task/operations.h"
#include "core/env/task/sources.h"

// Some of a model's joints, bodies or other parts.
typedef struct {
    mjtObj type;
    int count;
    const int *ids;
} frl_parts;

typedef enum {
    FRL_EXPR_CONSTANT, // `numbers`
    FRL_EXPR_LOAD,     // the `indices` of a `source`
    FRL_EXPR_GATHER,   // the `indices` of its operand
    FRL_EXPR_JOIN,     // its operands, one after the other
    FRL_EXPR_APPLY,    // an `operation` on its operands
    // These two are no numbers, and last only while compiling.
    FRL_EXPR_PARTS,
    FRL_EXPR_TEXT,
} frl_expr_kind;

typedef struct frl_expr frl_expr;

struct frl_expr {
    frl_expr_kind kind;
    int rows, cols; // a vector is one row, and a number is a vector of one
    int at;         // where in the registers its value goes; -1 until a program has it

    frl_expr **operands;
    int operand_count;
    const frl_operation *operation;
    const double *numbers;
    const int *indices;
    frl_source source;
    bool negated; // the source holds the opposite of the value
    frl_parts parts;
    const char *text;

    // For the compiler.
    frl_source_set reads; // through its operands too
    bool draws;           // likewise
    bool stretches;       // it draws, and will take the shape of what it meets
    int depth;
    int stamp; // of the stretch of program in which its register holds its value
};

static inline int frl_expr_size(const frl_expr *expr) {
    return expr->rows * expr->cols;
}

typedef enum {
    FRL_DO_EVALUATE,      // `value`, whose operands have been
    FRL_DO_STORE,         // `value` where the load `target` reads
    FRL_DO_SKIP_UNLESS,   // go on at `jump` if `value` is 0
    FRL_DO_REPEAT_UNLESS, // the same, backwards, and not for ever
    FRL_DO_REFRESH,       // compute what is derived from the state
} frl_instruction_kind;

typedef struct {
    frl_instruction_kind kind;
    const frl_expr *value, *target;
    int jump;
    double least;       // that a store to MuJoCo takes; NaN for a store that takes anything
    const char *origin; // the file, line and key, for a failure
} frl_instruction;

typedef struct {
    frl_instruction *instructions;
    int count, capacity;
    frl_source_set reads, writes;
    bool draws;
} frl_task_program;

// One slot, as a program sees it.
typedef struct frl_task_machine frl_task_machine;
struct frl_task_machine {
    double *registers; // hold nothing from one program to the next, so slots share them
    double *arrays[FRL_SOURCE_COUNT];
    frl_rng *rng;
    void (*refresh)(frl_task_machine *machine);
};

// Of an expression that the last program has evaluated, or of a constant.
static inline const double *frl_expr_value(const frl_expr *expr, const frl_task_machine *machine) {
    return expr->numbers ? expr->numbers : machine->registers + expr->at;
}

// From its operands' values. An empty machine will do if they are constants.
void frl_expr_evaluate(const frl_expr *expr, const frl_task_machine *machine, double *out);

// FRL_ENV_FAILED for a value that MuJoCo must not get, or an `until` that never holds.
bool frl_task_program_run(const frl_task_program *program, frl_task_machine *machine, frl_error *error);
