// What the files of the task compiler share. The first failure is kept and later ones are dropped. A function
// that gives an expression gives NULL for a failure or for a NULL operand, so calls can be nested.
#pragma once

#include "core/base/buffer.h"
#include "core/base/suggest.h"
#include "core/env/task/task.h"
#include "core/format/yaml_tree.h"

// An expression as text. A YAML list is written out in brackets, so the text may have several scalars.
typedef struct {
    frl_buffer text;
    frl_buffer pieces; // of frl_text_piece
} frl_expr_text;

typedef struct {
    const frl_yaml *node;
    size_t start;
} frl_text_piece;

// What a failure is blamed on.
typedef struct {
    const frl_yaml *node;
    const char *key;           // or NULL
    const frl_expr_text *text; // if set, the place is `offset` in it
    size_t offset;
} frl_task_place;

typedef enum { FRL_NAME_CONSTANT, FRL_NAME_DEFINITION, FRL_NAME_COMMAND, FRL_NAME_STATE } frl_task_name_kind;

// One of the file's own names. It is compiled when first used.
typedef struct {
    frl_task_name_kind kind;
    frl_yaml_item entry;
    frl_expr *value;
    bool begun;
} frl_task_name;

// Part of the memory, with its value at a reset.
typedef struct {
    frl_expr *cell, *start;
} frl_variable;

typedef struct {
    frl_compiled_task *task;
    const mjModel *model;
    const frl_task_file *file;
    const frl_yaml *root, *kwargs;

    frl_task_name *names;
    int name_count;
    frl_buffer variables; // of frl_variable; each comes after those that its start reads
    frl_expr *default_pose, *action;

    frl_task_program *program; // being written
    int stamp;

    int nesting, operations;
    int64_t numbers;
    frl_task_place place;
    frl_error *error;
    bool failed;
} frl_task_compiler;

// mistakes.c

void frl_compile_error(frl_task_compiler *c, const char *format, ...) FRL_PRINTF(2);
#define frl_refuse(c, ...) (frl_compile_error(c, __VA_ARGS__), NULL)
#define frl_reject(c, ...) (frl_compile_error(c, __VA_ARGS__), false)
void *frl_refuse_no_memory(frl_task_compiler *c);

// What follows is blamed on an entry of a mapping.
void frl_blame(frl_task_compiler *c, frl_yaml_item entry);
// The present place as "file:line: key", for a failure at run time.
const char *frl_task_origin(frl_task_compiler *c);

// The valid names where an unknown one stands. Start it with `.nearest.typed` set.
typedef struct {
    frl_suggestion nearest;
    char listed[512];
    int count;
} frl_candidates;

void frl_offer_candidate(frl_candidates *candidates, const char *name);
void *frl_refuse_unknown(frl_task_compiler *c, const char *what, const frl_candidates *candidates);

// That a node is a mapping, or null. With `keys`, which end in NULL, that it has no others.
bool frl_check_mapping(frl_task_compiler *c, const frl_yaml *node, const char *const *keys);
// A top-level mapping, which gets the blame. NULL if there is none, and on failure.
const frl_yaml *frl_task_section(frl_task_compiler *c, const char *key);
// Of a mapping; with NULLs if there is none.
frl_yaml_item frl_task_entry(const frl_yaml *mapping, const char *key);

typedef struct {
    char text[64];
} frl_shape_text;
frl_shape_text frl_describe_shape(const frl_expr *expr); // "a vector of 3"

// expressions.c: these check shapes and fold constants.

// Toward the task's limits.
bool frl_count_operation(frl_task_compiler *c, int64_t numbers);
// In the task's arena, and counted likewise.
void *frl_task_allocate(frl_task_compiler *c, int64_t count, size_t item_bytes);
#define FRL_ALLOCATE(c, type, count) ((type *)frl_task_allocate(c, count, sizeof(type)))

frl_expr *frl_expr_new(frl_task_compiler *c, frl_expr_kind kind, int rows, int cols);
frl_expr *frl_expr_constant(frl_task_compiler *c, const double *numbers, int count); // keeps the pointer
frl_expr *frl_expr_number(frl_task_compiler *c, double number);
frl_expr *frl_expr_load(frl_task_compiler *c, frl_source source, int first, int rows, int cols);
frl_expr *frl_expr_new_cell(frl_task_compiler *c, frl_source source, int rows,
                            int cols); // a load of new memory
frl_expr *frl_expr_gather(frl_task_compiler *c, frl_expr *from, const int *indices, int rows, int cols);
frl_expr *frl_expr_join(frl_task_compiler *c, frl_expr *const *operands, int count);
frl_expr *frl_expr_operate(frl_task_compiler *c, const frl_operation *operation, frl_expr *const *operands);
frl_expr *frl_expr_unary(frl_task_compiler *c, const char *name, frl_expr *a);
frl_expr *frl_expr_binary(frl_task_compiler *c, const char *name, frl_expr *a, frl_expr *b);

// Refuses parts and texts. A draw that would still stretch becomes one number.
frl_expr *frl_expr_numeric(frl_task_compiler *c, frl_expr *expr);
// Refuses what does not repeat to this shape, and stretches a draw to it.
frl_expr *frl_expr_fit(frl_task_compiler *c, frl_expr *expr, int rows, int cols);
bool frl_whole_constant(frl_task_compiler *c, frl_expr *expr, const char *what, int low, int high,
                        int *value);

// indexing.c

typedef struct {
    bool is_slice;
    frl_expr *start, *stop, *step; // an index is `start`; NULL where a slice leaves one out
} frl_subscript;

frl_expr *frl_expr_index(frl_task_compiler *c, frl_expr *from, const frl_subscript *subscripts, int count);
frl_expr *frl_expr_component(frl_task_compiler *c, frl_expr *from, const char *name);

// parts.c

// mjOBJ_UNKNOWN for a name other than "joint", "body" and so on, after offering those.
mjtObj frl_part_type(const char *name, frl_candidates *candidates);
// A constant picks by id, and a text by name or pattern. No arguments pick all.
frl_expr *frl_pick_parts(frl_task_compiler *c, mjtObj type, frl_expr *const *arguments, int count);
// The name in quotes, or the id.
frl_yaml_description frl_describe_part(const mjModel *model, mjtObj type, int id);

// fields.c

frl_expr *frl_expr_field(frl_task_compiler *c, const frl_expr *parts, const char *name);
frl_expr *frl_sensor_readings(frl_task_compiler *c, const frl_expr *sensors);
frl_expr *frl_expr_touching(frl_task_compiler *c, const frl_expr *parts, const frl_expr *others);

// functions.c

frl_expr *frl_expr_call(frl_task_compiler *c, const char *name, frl_expr *const *arguments, int count);

// names.c

bool frl_declare_names(frl_task_compiler *c);
bool frl_compile_names(frl_task_compiler *c); // those that nothing has used yet
frl_expr *frl_expr_look_up(frl_task_compiler *c, const char *name);
frl_expr *frl_step_seconds(frl_task_compiler *c); // `dt`, even if the file hides that name
// Gives the cell. FRL_SOURCE_VARIABLE becomes late if `start` needs it.
frl_expr *frl_add_variable(frl_task_compiler *c, frl_source source, frl_expr *start);
// The expression of an entry that is either one, or a mapping that has it under the first of `keys`.
frl_expr *frl_expr_parse_entry(frl_task_compiler *c, frl_yaml_item entry, const char *const *keys);

// tokens.c

bool frl_is_free_name(const char *text); // well formed, and no keyword

// parser.c

// These leave the blame on the entry.
frl_expr *frl_expr_parse(frl_task_compiler *c, frl_yaml_item entry);
frl_expr *frl_expr_parse_one_number(frl_task_compiler *c, frl_yaml_item entry);

// emit.c: these append to the program that was begun last.

void frl_begin_phase(frl_task_compiler *c, frl_task_phase phase);
bool frl_emit_instruction(frl_task_compiler *c, frl_instruction instruction);
bool frl_emit_value(frl_task_compiler *c, frl_expr *value); // unless its register is up to date
bool frl_emit_store(frl_task_compiler *c, const frl_expr *target, const frl_expr *value); // which was emitted
bool frl_emit_assignment(frl_task_compiler *c, const frl_expr *target, frl_expr *value);

// actions.c

bool frl_declare_action(frl_task_compiler *c);
bool frl_compile_control(frl_task_compiler *c);

// rules.c

bool frl_compile_resets(frl_task_compiler *c);
bool frl_compile_advance(frl_task_compiler *c);
bool frl_compile_variables(frl_task_compiler *c); // last, when all are known

// terms.c

bool frl_compile_terms(frl_task_compiler *c);
