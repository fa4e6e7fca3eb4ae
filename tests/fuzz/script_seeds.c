#include "proto/wire.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/small_jobs.h"

#include "fastrl/v1/jobs.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"

#include <string.h>

#define JOB(settings) "{steps: 24, net_arch: [3], batch_size: 4, threads: 1, eval_every: 8, " settings "}"
#define PPO(settings) JOB("algo: ppo, n_steps: 4, n_epochs: 1, checkpoint_every: 8, " settings)
#define DQN(settings) \
    JOB("algo: dqn, env: Kind1, buffer_size: 12, learning_starts: 4, chunk_steps: 4, " settings)
#define FIRST_UPLOAD "00000000000000000000000000000000"

static frl_buffer script;

static void step(step_kind kind, int which, const void *message) {
    frl_buffer packed = {0};
    if (message)
        frl_wire_pack(message, &packed);
    script_append(&script, (script_step){kind, which, (const uint8_t *)packed.data, packed.size});
    frl_buffer_free(&packed);
}

static int method_number(const char *name) {
    int number = 0;
    while (strcmp(rig_method_at(number)->name, name) != 0)
        number++;
    return number;
}

// A request whose first field is the id of the first job.
static void about_job(const char *method) {
    script_append(&script, (script_step){STEP_CALL, method_number(method), (const uint8_t *)"\n\0011", 3});
}

static void submit(step_kind kind, const char *yaml, const char *run_dir, const char *uploaded) {
    Fastrl__V1__JobFile file = FASTRL__V1__JOB_FILE__INIT;
    file.setting = (char *)uploaded;
    file.upload_id = FIRST_UPLOAD;
    Fastrl__V1__SubmitRequest request = FASTRL__V1__SUBMIT_REQUEST__INIT;
    request.job_yaml = (char *)yaml;
    request.run_dir = (char *)run_dir;
    request.resume = run_dir[0] != '\0';
    request.n_files = uploaded != NULL;
    request.files = (Fastrl__V1__JobFile *[]){&file};
    step(kind, method_number("Submit"), &request);
}

static void upload(frl_buffer *file) {
    Fastrl__V1__UploadRequest request = FASTRL__V1__UPLOAD_REQUEST__INIT;
    request.size_bytes = file->size;
    request.data = frl_bytes_field(file->data, 64);
    step(STEP_CALL, method_number("Upload"), &request);
    request.upload_id = FIRST_UPLOAD;
    request.offset = 64;
    request.data = frl_bytes_field(file->data + 64, file->size - 64);
    step(STEP_CALL, method_number("Upload"), &request);
    frl_buffer_free(file);
}

static void join(void) {
    Fastrl__V1__Hello hello = FASTRL__V1__HELLO__INIT;
    hello.protocol_version = FRL_PROTOCOL_VERSION;
    step(STEP_JOIN, 0, &hello);
}

static void train_and_read(void) {
    submit(STEP_CALL, PPO("env: Kind0"), "", NULL);
    about_job("Watch");
    step(STEP_PLAY, 15, NULL);
    about_job("Get");
    about_job("Metrics");
    about_job("Logs");
    about_job("ListFiles");
    Fastrl__V1__ReadFileRequest request = FASTRL__V1__READ_FILE_REQUEST__INIT;
    request.id = "1";
    request.path = "job.yaml";
    step(STEP_CALL, method_number("ReadFile"), &request);
    about_job("Delete");
}

static void pause_and_restart(void) {
    submit(STEP_CALL, DQN("save_dataset: true"), "", NULL);
    step(STEP_PLAY, 2, NULL);
    about_job("Pause");
    step(STEP_PLAY, 4, NULL);
    step(STEP_DAMAGE, 0, NULL);
    about_job("Resume");
    step(STEP_PLAY, 1, NULL);
    step(STEP_RESTART, 0, NULL);
    step(STEP_PLAY, 15, NULL);
    about_job("Get");
}

static void extend_in_named_folder(void) {
    submit(STEP_CALL, PPO("env: Kind2, n_envs: 2, actors: 2"), "/out", NULL);
    step(STEP_SPOIL, 0, NULL);
    step(STEP_DROP, 1, NULL);
    step(STEP_PLAY, 15, NULL);
    step(STEP_DAMAGE, 0, NULL);
    submit(STEP_CALL, PPO("env: Kind2, n_envs: 2, actors: 2"), "/out", NULL);
    script_append(&script,
                  (script_step){STEP_CALL, method_number("Resume"), (const uint8_t *)"\n\0011\x10\x30", 5});
    about_job("Cancel");
}

static void use_remote_actors(const char *yaml) {
    submit(STEP_REMOTE_CALL, yaml, "", NULL);
    join();
    step(STEP_SPOIL, 0, NULL);
    step(STEP_PLAY, 2, NULL);
    join();
    step(STEP_SPOIL, 1, NULL);
    script_append(&script, (script_step){STEP_SAY, 0, (const uint8_t *)"\x42\x00", 2}); // Leave
    step(STEP_PLAY, 15, NULL);
    step(STEP_PLAY, 15, NULL);
    about_job("Get");
}

static void lockstep_remotely(void) {
    use_remote_actors(PPO("env: Kind3, n_envs: 2, actors: 0, remote_actors: 2"));
}

static void free_pacing_remotely(void) {
    use_remote_actors(DQN("pacing: free, n_envs: 2, actors: 0, remote_actors: 2"));
}

static void images_remotely(void) {
    use_remote_actors(
        PPO("env: Pixels1, frame_stack: 2, n_envs: 2, actors: 0, remote_actors: 2, " SMALL_CNN));
}

static void learn_offline(void) {
    frl_buffer file = {0};
    small_dataset(FRL_ACTION_BOX, &file);
    upload(&file);
    submit(STEP_CALL, JOB("algo: bc, env: Small, dataset: mine"), "", "dataset");
    step(STEP_PLAY, 4, NULL);
    about_job("Get");
    Fastrl__V1__DiscardUploadRequest request = FASTRL__V1__DISCARD_UPLOAD_REQUEST__INIT;
    request.upload_id = FIRST_UPLOAD;
    step(STEP_CALL, method_number("DiscardUpload"), &request);
}

static void ask_without_training(void) {
    Fastrl__V1__CheckRequest check = FASTRL__V1__CHECK_REQUEST__INIT;
    check.job_yaml = DQN("replay_storage: mmap");
    step(STEP_CALL, method_number("Check"), &check);
    step(STEP_CALL, method_number("List"), NULL);
    Grpc__Reflection__V1__ServerReflectionRequest reflect =
        GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__INIT;
    reflect.message_request_case =
        GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_CONTAINING_SYMBOL;
    reflect.file_containing_symbol = "fastrl.v1.Jobs";
    step(STEP_CALL, method_number("ServerReflectionInfo"), &reflect);
    step(STEP_CALL, method_number("ServerReflectionInfo") - 1, NULL); // health
    step(STEP_CALL, method_number("ServerReflectionInfo") - 2, NULL);
    step(STEP_HANG_UP, 0, NULL);
}

void script_make_seeds(void (*add)(const void *data, size_t size)) {
    void (*const stories[])(void) = {train_and_read,       pause_and_restart,    extend_in_named_folder,
                                     lockstep_remotely,    free_pacing_remotely, learn_offline,
                                     ask_without_training, images_remotely};
    for (size_t i = 0; i < FRL_COUNT(stories); i++) {
        stories[i]();
        add(script.data, script.size);
        frl_buffer_free(&script);
    }
}
