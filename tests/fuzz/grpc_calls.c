// Well-framed calls to the daemon's real handlers, and actors' streams, as a script directs.
#include "core/base/file.h"
#include "tests/fuzz/script.h"

#include "fastrl/v1/jobs.pb-c.h"

#include <glob.h>
#include <string.h>

enum { MOST_TURNS = 16 };

static frl_channel *channels[2]; // Unix, TCP
static bool saw_success;         // of a job, in a reply

static void on_reply(frl_call *call, const void *message) {
    (void)call;
    const Fastrl__V1__Job *job = message;
    saw_success |= job->base.descriptor == &fastrl__v1__job__descriptor &&
                   job->state == FASTRL__V1__JOB_STATE__JOB_STATE_SUCCEEDED;
}

static void call(bool tcp, const frl_method *method, const ProtobufCMessage *request) {
    if (!channels[tcp])
        FUZZ_REQUIRE(channels[tcp] = rig_dial(tcp ? RIG_CLIENT_TOKEN : NULL));
    frl_error error;
    frl_call *made =
        frl_channel_call(channels[tcp], method, (frl_call_handlers){.message = on_reply}, NULL, 0, &error);
    FUZZ_REQUIRE_OK(made, error);
    frl_call_send(made, request);
}

static void hang_up(void) {
    for (size_t i = 0; i < FRL_COUNT(channels); i++)
        if (channels[i])
            frl_channel_close(channels[i]);
    memset(channels, 0, sizeof channels);
}

// The first byte of the payload is a place, and the rest goes there. In a checkpoint, `which` is the section.
static void damage_file(const char *path, const script_step *step) {
    frl_buffer file = {0};
    frl_error error;
    FUZZ_REQUIRE_OK(frl_file_read(path, 1 << 24, &file, &error), error);
    size_t start = 0;
    size_t size = file.size;
    if (strstr(path, ".ckpt"))
        size = fuzz_find_section((const uint8_t *)file.data, file.size, step->which / 2, &start);
    size_t place = size * step->payload[0] / 256;
    if (size > 0)
        memcpy(file.data + start + place, step->payload + 1, FRL_MIN(step->size - 1, size - place));
    FUZZ_REQUIRE_OK(frl_file_replace(path, file.data, file.size, &error), error);
    frl_buffer_free(&file);
}

static void damage(const script_step *step) {
    static const char *const files[] = {"checkpoint/*.ckpt", "result.json", "checkpoint/*.ckpt", "job.yaml"};
    char pattern[FRL_MAX_PATH_BYTES];
    snprintf(pattern, sizeof pattern, "%s/daemon/{runs/*,out?}/%s", fuzz_scratch(), files[step->which % 4]);
    glob_t found;
    if (step->size > 1 && glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
        damage_file(found.gl_pathv[found.gl_pathc - 1], step);
        globfree(&found);
    }
}

static void take(const script_step *step, const ProtobufCMessage *message) {
    unsigned seed = 0;
    switch (step->kind) {
    case STEP_CALL:
    case STEP_REMOTE_CALL:
        if (message)
            call(step->kind == STEP_REMOTE_CALL, script_method(step), message);
        break;
    case STEP_PLAY:
        for (int turn = 0; turn < step->which % MOST_TURNS && rig_answer_all(); turn++)
            rig_settle();
        break;
    case STEP_SPOIL:
        memcpy(&seed, step->payload, FRL_MIN(step->size, sizeof seed));
        rig_answer(step->which, seed);
        break;
    case STEP_SAY:
        if (message)
            rig_say(step->which, (const Fastrl__V1__ActorMessage *)message);
        break;
    case STEP_JOIN:
        if (message)
            rig_join((const Fastrl__V1__Hello *)message);
        break;
    case STEP_DROP: rig_drop(step->which); break;
    case STEP_DAMAGE: damage(step); break;
    default:
        hang_up();
        if (step->kind == STEP_RESTART)
            rig_restart();
    }
}

static void run(const uint8_t *data, size_t size) {
    rig_start(false);
    for (script_step step; script_next(&data, &size, &step); rig_settle()) {
        frl_arena arena = {0};
        take(&step, script_message(&step, &arena));
        frl_arena_free(&arena);
    }
    hang_up();
    rig_stop();
}

static int finishing_seeds;

static void add_seed(const void *data, size_t size) {
    saw_success = false;
    run(data, size);
    finishing_seeds += saw_success;
    fuzz_add_seed(data, size);
}

static void prepare(void) {
    // Seeds that the daemon came to refuse would leave its depths unsearched, with nothing to show it.
    script_make_seeds(add_seed);
    FUZZ_REQUIRE(finishing_seeds >= SCRIPT_FINISHING_SEEDS);
    fuzz_add_yaml_words();
}

const fuzz_target fuzz_grpc_calls = {"grpc_calls", 150, 8192, prepare, run, script_mutate, .writes = true};
