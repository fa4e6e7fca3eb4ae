// link: frl_env
// A mistake in a task file names the file, the line and what would be right.
#include "core/base/buffer.h"
#include "tests/unit/harness.h"
#include "tests/unit/task_rig.h"

#define HEAD "version: 1\nmodel: crab.xml\n"
#define SOUND HEAD "observations: {all: qpos}\nrewards: {alive: 1}\n" // four lines

static void refuse_with(const char *text, const char *from, const char *to, const char *kwargs,
                        const char *message) {
    task_rig r;
    FRL_ASSERT_FAILS(task_rig_start(&r, task_rig_write(text, from, to), kwargs, 0, 1), r.error, FRL_BAD_INPUT,
                     message);
}

static void refuse(const char *text, const char *message) {
    refuse_with(text, NULL, NULL, NULL, message);
}

static void refuse_expression(const char *expression, const char *message) {
    frl_buffer text = {0};
    frl_buffer expected = {0};
    frl_buffer_printf(&text, SOUND "define:\n  feet: geom('*_foot')\n  x: >\n    %s\n", expression);
    frl_buffer_printf(&expected, "task.yaml:8: x: %s", message);
    refuse(text.data, expected.data);
    frl_buffer_free(&text);
    frl_buffer_free(&expected);
}

START_TEST(mistakes_in_expressions) {
    static const char *const CASES[][2] = {
        {"qvle", "unknown name \"qvle\"; did you mean \"qvel\"?"},
        {"feat.pos", "unknown name \"feat\"; did you mean \"feet\"?"},
        {"shell.pos", "unknown name \"shell\"; did you mean body(\"shell\")?"},
        {"body('shel').pos", "unknown body \"shel\"; did you mean \"shell\"?"},
        {"joint('*_knee')", "unknown joint \"*_knee\"; the choices are root, left_hip, right_hip, tail"},
        {"sensor('giro')", "unknown sensor \"giro\"; did you mean \"gyro\"?"},
        {"feet.linvel", "unknown geom field \"linvel\"; did you mean \"lin_vel\"?"},
        {"sqr(2)", "unknown function \"sqr\"; did you mean \"sqrt\"?"},
        {"bodies()", "unknown function \"bodies\""},
        {"feet.pos.w", "unknown component \"w\"; the choices are x, y, z, xy"},
        {"body('shell').quat.x", "a vector of 4 has no .x"},
        {"body('shell').mocap_pos", "body \"shell\" has no mocap_pos: it is not a mocap body"},
        {"body(9)", "an id is 9; it must be a whole number from 0 to 5"},
        {"act", "the model's act is empty"},
        {"feet + 1", "a geom is no number"},
        {"'floor' * 2", "\"floor\" is a name in quotes"},
        {"touching(feet, site())", "touching() takes bodies or geoms"},
        {"qpos + qvel", "\"+\" cannot combine a vector of 13 with a vector of 11"},
        {"feet.contact * feet.pos", "\"*\" cannot combine a vector of 2 with a matrix of 2 rows of 3"},
        {"rotate(feet.pos, feet.pos)", "argument 1 of rotate() must be a vector of 4"},
        {"dot(qpos, action)", "\"dot\" cannot combine"},
        {"clip(qpos, 1)", "clip() takes 3 arguments, not 2"},
        {"max(1, 2, 3)", "max() takes 1 or 2 arguments, not 3"},
        {"qpos[13]", "the index is 13; it must be a whole number from -13 to 12"},
        {"qpos[step]", "the index must be one constant number"},
        {"qpos[2:20]", "a slice's bound is 20"},
        {"qpos[3:3]", "this slice of 13 is empty"},
        {"qpos[::0]", "a slice's step cannot be 0"},
        {"[]", "a vector needs at least one number"},
        {"x + 1", "\"x\" depends on itself"},
        {"rate(normal(0, 1))", "a draw has no previous value"},
        {"normalize(normal(0, 1))", "normalize() needs a vector; give the draw a count"},
        {"(1 + 2", "expected \")\", but the expression ends"},
        {"1 + * 2", "expected a number, a name or a bracket, not \"*\""},
        {"1 if step", "expected \"else\""},
        {"0,5", "expected an operator (a vector is [a, b], and a fraction 0.5), not \",\""},
        {"2pi", "\"2pi\" is not a finite number"},
        {"1e999", "\"1e999\" is not a finite number"},
        {"qpos ^ 2", "unexpected \"^\"; write ** for a power"},
        {"1 \xE2\x88\x92 2", "unexpected \"\xE2\x88\x92\" (which holds the character U+2212)"},
        {"1 # one\n    + 2", "unexpected \"#\""},
        {"body('shell)", "this ' is never closed"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++)
        refuse_expression(CASES[i][0], CASES[i][1]);
}
END_TEST

START_TEST(mistakes_in_keys) {
    static const char *const CASES[][2] = {
        {SOUND "frameskip: 2", ":5: unknown key \"frameskip\"; did you mean \"frame_skip\"?"},
        {"model: crab.xml", ":1: a task file gives its format's version; add `version: 1`"},
        {"model: crab.xml\nnovelty: 1\nversion: 2",
         ":3: version: this fastrl reads task files of version 1, not \"2\""},
        {HEAD "rewards: {r: 1}", ":1: a task needs `observations`"},
        {HEAD "observations: {x: 1}\nrewards:", ":4: rewards: a task needs `rewards`"},
        {HEAD "observations: [qpos]", ":3: observations: expected `name: value` lines, not a list of 1"},
        {HEAD "observations: {x: 1}\nrewards: {r: qpos}",
         ":4: r: expected one number, not a vector of 13; reduce it"},
        {HEAD "observations: {x: }", ":3: x: expected an expression, not nothing"},
        {HEAD "observations: {a/b: 1}", ":3: a/b: an observation's name cannot"},
        {SOUND "critic_observations: {all: 1}", ":5: all: this name is also under `observations`"},
        {SOUND "frame_skip: 2.5", ":5: frame_skip: this is 2.5; it must be a whole number from 1 to 10000"},
        {SOUND "frame_skip: 1 / dt", ":5: frame_skip: frame_skip cannot depend on dt"},
        {SOUND "keyframe: couch", ":5: unknown keyframe \"couch\"; did you mean \"crouch\"?"},
        {SOUND "fixed_pairs: maybe", ":5: fixed_pairs: expected true or false"},
        {SOUND "fixed_pairs: true", ":5: fixed_pairs: a list of pairs needs"},
        {SOUND "constants: {a: 1}\nstate: {a: 2}", ":6: a: this name is also under `constants`, on line 5"},
        {SOUND "constants: {top-speed: 1}", ":5: top-speed: a name has letters"},
        {SOUND "constants: {a: qpos}", ":5: a: a constant cannot change; put it under `define`"},
        {SOUND "define:\n  a: normal(0, 1)", ":6: a: a definition cannot draw"},
        {SOUND "action: {type: postion}", ":5: action: unknown type \"postion\"; did you mean \"position\"?"},
        {SOUND "action: {type: position}", ":5: action: `scale` is missing"},
        {SOUND "action: {type: control, scale: 1}", ":5: action: unknown key \"scale\""},
        {SOUND "action: {type: position, scale: 1, kp: 1}",
         ":5: action: actuator \"right\" is a <position> actuator"},
        {SOUND "action:\n  type: position\n  scale: [1, 2, 3]",
         ":7: scale: expected a vector of 2, not a vector of 3"},
        {SOUND "commands:\n  a:\n    value: 1\n    evry: 2",
         ":8: a: unknown key \"evry\"; did you mean \"every\"?"},
        {SOUND "commands: {a: {every: 2}}", ":5: a: `value` is missing"},
        {SOUND "commands: {a: {value: 1, every: 0}}", ":5: every: the period must be more than 0"},
        {SOUND "state:\n  a:\n    start: 0\n    next: qpos",
         ":8: a: expected one number, not a vector of 13"},
        {SOUND "reset: {body(1).pos: 0}", ":5: body(1).pos: this cannot be set"},
        {SOUND "reset: {body(1).mass: 1}",
         ":5: body(1).mass: this is a parameter of the model; set it under `randomize`"},
        {SOUND "randomize: {qvel: 1}", ":5: qvel: this is no parameter of the model; set it under `reset`"},
        {SOUND "reset: {qvel: qpos}", ":5: qvel: expected a vector of 11, not a vector of 13"},
        {SOUND "reset: {qvel: {value: 1, until: 1}}", ":5: qvel: `until` needs a value that is drawn"},
        {SOUND "state: {z: body(1).pos.z}\nreset: {qvel: z}",
         ":6: qvel: this has no value until the reset is over"},
        {SOUND "commands: {a: {value: uniform(0, 1)}}",
         ":5: a: inside {...} YAML cuts an expression at a comma"},
        {SOUND "reset: {qvel: normal(0, 1)}", ":5: qvel: normal( is never closed; inside {...}"},
        {SOUND "info: {a: {weight: 2, value: 1}}",
         ":5: a: expected an expression, not a mapping; write a weight"},
        {SOUND "define:\n  a: [qpos[0], 1] * 2", ":6: invalid YAML: a value that starts with"},
        {SOUND "define: {a: [1], b: [2] c: 3}", ":5: invalid YAML: did not find expected"},
        {SOUND "define:\n  a: - qpos", ":6: invalid YAML: a value that starts with"},
        {SOUND "events: {push: {every: 1}}", ":5: push: an event needs `set`"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++)
        refuse(CASES[i][0], CASES[i][1]);
}
END_TEST

START_TEST(a_mistake_in_a_long_expression_has_its_own_line) {
    static const char *const STYLES[] = {
        "  x: 1 +\n    sum(qpos) +\n\n    oops +\n    2",
        "  x: |\n    1 +\n    sum(qpos) +\n    oops\n    + 2",
        "  x: >- # sum\r\n    1 +\r\n    sum(qpos) +\r\n    oops\r\n    + 2",
        "  x: \"body(\\\"shell\\\").mass\n    + 1 \\\n    + 1\n    + oops\n    + 2\"",
        "  x: 'body(''shell'').mass\n    + 1\n    + 1 +\n    oops'",
        "  x: [1,\n    min(1, 2), 1\n    +\n    oops,\n    2]",
        "  x:\n    - 1\n    - 2\n    - oops\n    - 3",
    };
    for (size_t i = 0; i < FRL_COUNT(STYLES); i++) {
        frl_buffer text = {0};
        frl_buffer_printf(&text, SOUND "define:\n%s\n", STYLES[i]);
        refuse(text.data, "task.yaml:9: x: unknown name \"oops\"");
        frl_buffer_free(&text);
    }
}
END_TEST

START_TEST(a_model_that_does_not_suit_is_refused) {
    static const char SERVO[] = "<position joint=\"left_hip\"/>";
    static const char POSITION[] = SOUND "action: {type: position, scale: 1}";
    refuse_with(SOUND, " ctrlrange=\"-2 2\"", "", NULL, "actuator \"right\" has no control range");
    refuse_with(POSITION, SERVO, "<motor joint='tail'/>", NULL,
                "actuator 1 is no <position> or <motor> on a hinge");
    refuse_with(POSITION, SERVO, "<motor joint='left_hip'/>", NULL,
                "actuator 1 is a <motor>, so position targets need");
    refuse_with(SOUND "define: {k: actuator().kv}", SERVO, "<motor joint='left_hip'/>", NULL,
                "actuator 1 has no kv");
    refuse_with(SOUND, "<default>", "<option><flag sleep='enable'/></option><default>", NULL, "asleep");

    task_rig r; // the scale bounds a position target
    FRL_ASSERT_OK(task_rig_start(&r, task_rig_write(POSITION, " ctrlrange=\"-2 2\"", ""), NULL, 0, 1),
                  r.error);
    task_rig_stop(&r);
}
END_TEST

START_TEST(env_kwargs_override_constants_and_nothing_else) {
    static const char TASK[] =
        HEAD "constants: {twice: 2 * gain, gain: 1, goal: [1, 2], on: false}\ndefine: {other: 1}\n"
             "frame_skip: twice\nobservations: {x: [twice, goal, on]}\nrewards: {r: 1}";
    task_rig r;
    const char *kwargs = "{\"gain\": 1.5e0, \"goal\": [-3, 4], \"on\": true}";
    FRL_ASSERT_OK(task_rig_start(&r, task_rig_write(TASK, NULL, NULL), kwargs, 0, 1), r.error);
    ck_assert_mem_eq(r.observations, ((float[]){3, -3, 4, 1}), 4 * sizeof(float));
    ck_assert_double_eq(r.env->control_seconds, 3 * 0.005);
    task_rig_stop(&r);

    refuse_with(TASK, NULL, NULL, "{\"gian\": 2}",
                "task.yaml: unknown constant \"gian\"; did you mean \"gain\"?");
    refuse_with(TASK, NULL, NULL, "{\"other\": 2}", "the choices are twice, gain, goal, on");
    refuse_with(TASK, NULL, NULL, "{\"goal\": 2}", "env_kwargs: goal: expected a vector of 2");
    refuse_with(TASK, NULL, NULL, "{\"gain\": null}",
                "env_kwargs: gain: expected an expression, not nothing");
}
END_TEST

START_TEST(every_spelling_gives_the_same_number) {
    static const char *const ONES[] = {"1",   "'1.'",       "+1e0",        "1_0E-1", ".1e+1",
                                       "0x1", "!!float 1",  "01",          "yes",    "True",
                                       "on",  "sign(.inf)", "-sign(-.inf)"};
    for (size_t i = 0; i < FRL_COUNT(ONES); i++) {
        frl_buffer text = {0};
        frl_buffer_printf(&text,
                          "\xEF\xBB\xBFversion: 1.0\r\nmodel: crab.xml\r\nconstants:\r\n\tk: %s\r\n"
                          "observations: {x: 3 * k}\r\nrewards: {r: 1}",
                          ONES[i]);
        task_rig r;
        FRL_ASSERT_OK(task_rig_start(&r, task_rig_write(text.data, NULL, NULL), NULL, 0, 1), r.error);
        ck_assert_float_eq(r.observations[0], 3);
        task_rig_stop(&r);
        frl_buffer_free(&text);
    }
}
END_TEST

// After `start` comes `each`, `count` times. It is a format for i + 1, i and i.
static void refuse_repeated(const char *start, const char *each, int count, const char *message) {
    frl_buffer text = {0};
    frl_buffer_printf(&text, SOUND "%s", start);
    for (int i = 0; i < count; i++)
        frl_buffer_printf(&text, each, i + 1, i, i);
    refuse(text.data, message);
    frl_buffer_free(&text);
}

START_TEST(input_past_a_limit_is_refused) {
    refuse_repeated("define:\n  x: ", "(", 20000, "nested deeper than the limit of 64");
    refuse_repeated("define:\n  x: 1", "**-1", 10000, "nested deeper than the limit of 64");
    refuse_repeated("define:\n  x: ", "not ", 10000, "nested deeper than the limit of 64");
    refuse_repeated("define:\n  x: step", "+1", 600, "the limit of 512 operations in a row");
    refuse_repeated("define:\n  x: 1", "+1", 40000, "longer than the limit of 65536 bytes");
    refuse_repeated("define:\n  x: a", "a", 300, "longer than the limit of 255 bytes");
    refuse_repeated("define:\n", "  a%2$d: a%1$d\n", 1000, "nested deeper than the limit of 64");
    refuse_repeated("define:\n  a0: qpos\n", "  a%d: [a%d, a%d]\n", 60, "the limit of 4194304 numbers");
    refuse_repeated("constants:\n",
                    "  a%d: 1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1\n", 1000,
                    "the limit of 65536 operations");
    refuse_repeated("info:\n", "  a%d: 1\n", 128, "the limit of 128 rewards, terminations and info");
    refuse_repeated("critic_observations:\n", "  a%d: 1\n", 256, "256");
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("task_file", mistakes_in_expressions, mistakes_in_keys,
                     a_mistake_in_a_long_expression_has_its_own_line, a_model_that_does_not_suit_is_refused,
                     env_kwargs_override_constants_and_nothing_else, every_spelling_gives_the_same_number,
                     input_past_a_limit_is_refused);
}
